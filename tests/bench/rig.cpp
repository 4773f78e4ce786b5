#include "rig.hpp"

#include "figures.hpp"
#include "muster/codec/watch.hpp"

namespace muster::bench {

Rig::Rig(const Cluster& cluster, Settings settings) : core_(std::move(settings)) {
  for (const Kind kind : kKinds) {
    for (std::size_t first = 0; first < cluster.count(kind); first += kPageSize) {
      codec::ListPage page = codec::decode_list_page(kind, cluster.page(kind, first, kPageSize));
      require(page.unreadable.empty(), "a generated object cannot be read");
      core_.apply(std::move(page.items), now_);
    }
  }
  sync();
}

Rig::Rig(std::vector<Event> objects, Settings settings) : core_(std::move(settings)) {
  core_.apply(std::move(objects), now_);
  sync();
}

void Rig::sync() {
  first_pass_ = milliseconds_of([&] {
    core_.set_synced(now_);
    run_for({});
  });
  run_for(2 * Settings{}.starvation_after);
}

void Rig::time_call(const std::function<void()>& call) {
  longest_call_ = std::max(longest_call_, milliseconds_of(call));
}

double Rig::apply(std::vector<Event> events) {
  return milliseconds_of([&] {
    time_call([&] { core_.apply(std::move(events), now_); });
    run_for({});
  });
}

double Rig::apply_evicting(std::vector<Event> events) {
  evictions_ = 0;
  const double time = apply(std::move(events));
  require(*std::exchange(evictions_, std::nullopt) > 0, "nobody was to be evicted");
  return time;
}

void Rig::run_for(Duration duration) {
  const Time end = now_ + duration;
  for (perform_actions(); core_.next_due() <= end; perform_actions()) {
    now_ = std::max(now_, core_.next_due());
    time_call([&] { core_.advance(now_); });
  }
  now_ = end;
}

void Rig::perform_actions() {
  for (Action& action : core_.take_actions()) {
    if (evictions_ && std::holds_alternative<EvictPod>(action)) {
      ++*evictions_;
      continue;
    }
    require(!std::holds_alternative<EvictPod>(action) && !std::holds_alternative<OpenGate>(action),
            "the backlog is not blocked: the core evicted or ungated a pod");
    writes_->perform(std::move(action));
  }
  for (; !echoes_.empty(); echoes_.pop_front()) {
    echoes_.front()(core_, now_);
  }
}

}  // namespace muster::bench
