#include "overview_keeper.hpp"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <tuple>
#include <utility>

#include "muster/views/read.hpp"

namespace muster::server {
namespace {

constexpr Duration kShortestReuse = std::chrono::seconds{1};
constexpr Duration kLongestReuse = std::chrono::seconds{5};
/// Overviews and explanations each rest this many times as long as they took.
constexpr int kRestFactor = 4;
constexpr Duration kLongViewStep = std::chrono::milliseconds{2};
constexpr int kViewsNiceness = 5;
constexpr Duration kRetirePoll = std::chrono::milliseconds{20};

template <typename Item>
std::optional<std::size_t> append_page(Page<Item> page, std::vector<Item>& items) {
  std::ranges::move(page.items, std::back_inserter(items));
  return page.next;
}

}  // namespace

struct OverviewKeeper::Gathering {
  Loop::Clock::time_point began = Loop::Clock::now();
  std::optional<std::size_t> job_cursor = 0;
  std::optional<std::size_t> node_cursor = 0;
  std::optional<std::size_t> queue_cursor = 0;
  views::Rows rows;
  OverviewPtr made;
};

OverviewKeeper::OverviewKeeper(Loop& loop, CoreRunner& runner) : loop_(loop), runner_(runner) {
  // With few cores, encoding must not take the loop's. On Linux this changes one thread only.
  loop_.offload(Loop::Worker::Views, [] { std::ignore = nice(kViewsNiceness); }, [] {});
}

void OverviewKeeper::in_turn(Loop::Task step) {
  steps_.push_back(std::move(step));
  if (steps_.size() == 1) {
    loop_.post([this] { take_turn(); });
  }
}

/// A verb takes several turns of the loop. With a rest after each long step, it meets only one.
void OverviewKeeper::take_turn() {
  const Loop::Clock::time_point began = Loop::Clock::now();
  std::exchange(steps_.front(), nullptr)();
  const Duration took = std::chrono::floor<Duration>(Loop::Clock::now() - began);
  const auto go_on = [this] {
    steps_.pop_front();
    if (!steps_.empty()) {
      take_turn();
    }
  };
  if (took >= kLongViewStep) {
    loop_.post_after(took, go_on);
  } else {
    loop_.post(go_on);
  }
}

void OverviewKeeper::read(Reader reader) {
  if (current_) {
    reader(current_);
    return;
  }
  readers_.push_back(std::move(reader));
  if (readers_.size() == 1) {
    in_turn([this] { gather(std::make_shared<Gathering>()); });
  }
}

void OverviewKeeper::gather(const std::shared_ptr<Gathering>& gathering) {
  Gathering& so_far = *gathering;
  const bool more = runner_.read([&](const Core& core, Time now) {
    if (so_far.queue_cursor) {
      so_far.queue_cursor =
          append_page(views::read_queues(core, *so_far.queue_cursor, now), so_far.rows.queues);
    } else if (so_far.job_cursor) {
      so_far.job_cursor = views::tally_jobs(core, *so_far.job_cursor, so_far.rows.tally, now);
    } else {
      so_far.node_cursor =
          append_page(views::read_nodes(core, *so_far.node_cursor, now), so_far.rows.nodes);
    }
    if (!so_far.node_cursor) {
      so_far.rows.reservations = views::read_reservations(core);
      so_far.rows.usage = core.stored_usage();
      so_far.rows.accelerators = core.accelerators();
    }
    return so_far.node_cursor.has_value();
  });
  if (more) {
    in_turn([this, gathering] { gather(gathering); });
    return;
  }
  const auto make = [gathering, now = runner_.now()] {
    gathering->made = std::make_shared<const views::Overview>(
        views::make_overview(std::move(gathering->rows), now));
  };
  loop_.offload(Loop::Worker::Views, make, [this, gathering] {
    publish(std::move(gathering->made), Loop::Clock::now() - gathering->began);
  });
}

void OverviewKeeper::publish(OverviewPtr overview, Loop::Clock::duration took) {
  current_ = std::move(overview);
  const Duration reuse =
      std::clamp(std::chrono::ceil<Duration>(kRestFactor * took), kShortestReuse, kLongestReuse);
  loop_.post_after(reuse, [this] { retire(std::exchange(current_, nullptr)); });
  for (const Reader& reader : std::exchange(readers_, {})) {
    reader(current_);
  }
}

/// Freeing a large one takes milliseconds, so a worker does that once its last reader has done.
void OverviewKeeper::retire(OverviewPtr overview) {
  if (overview.use_count() > 1) {
    loop_.post_after(kRetirePoll,
                     [this, kept = std::move(overview)]() mutable { retire(std::move(kept)); });
  } else {
    loop_.offload(Loop::Worker::Views, [last = std::move(overview)] {}, [] {});
  }
}

void OverviewKeeper::explain(const Symbol& ns, std::string pod, PodReader reader) {
  questions_.push_back({.ns = ns, .pod = std::move(pod), .reader = std::move(reader)});
  if (!std::exchange(explaining_, true)) {
    in_turn([this] { explain_next(); });
  }
}

/// One may search for victims, which cannot be split. So they take a fifth of the time at most.
void OverviewKeeper::explain_next() {
  explaining_ = !questions_.empty();
  if (!explaining_) {
    return;
  }
  const Question question = std::move(questions_.front());
  questions_.pop_front();
  const Loop::Clock::time_point began = Loop::Clock::now();
  std::optional<PodView> view = runner_.read([&](const Core& core, Time now) {
    return views::explain(core, question.ns.view(), question.pod, now, Places::AsLastCounted);
  });
  loop_.post_after(std::chrono::ceil<Duration>(kRestFactor * (Loop::Clock::now() - began)),
                   [this] { in_turn([this] { explain_next(); }); });
  question.reader(view ? std::make_shared<const PodView>(std::move(*view)) : nullptr);
}

}  // namespace muster::server
