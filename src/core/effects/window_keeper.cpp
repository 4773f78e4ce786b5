#include "effects/window_keeper.hpp"

#include <algorithm>
#include <tuple>

#include "muster/cache/effort.hpp"
#include "muster/policy/time/window_plan.hpp"

namespace muster {
namespace {

/// Changes that come within this time share one lap.
constexpr Duration kBeforeLap = std::chrono::seconds{1};
/// Laps get so little of the core that no percentile of the verbs shows them.
constexpr std::size_t kRestsTimesAsLong = 200;

}  // namespace

const NodeReservation* WindowKeeper::find(const Symbol& name) const {
  return context_.cache.objects().find<NodeReservation>({{}, name});
}

std::deque<Symbol> WindowKeeper::by_age() const {
  std::deque<Symbol> names;
  for (const auto& [name, listed] : context_.cache.objects().all<NodeReservation>()) {
    names.push_back(name.second);
  }
  std::ranges::stable_sort(names, {}, [&](const Symbol& name) { return find(name)->created; });
  return names;
}

void WindowKeeper::plan(const Symbol& name) {
  Cache& cache = context_.cache;
  const NodeReservation* reservation = find(name);
  std::optional<Window> window;
  if (reservation != nullptr) {
    // A standby follows the leader's choice of nodes, and a new leader goes on from it.
    const auto known = cache.windows().find(name);
    const bool has_picked = context_.leading && known != cache.windows().end() &&
                            known->second.spec.nodes &&
                            known->second.created == reservation->created;
    window = window_of(cache, *reservation,
                       has_picked ? known->second.picked : reservation->status.nodes);
  }
  if (window) {
    const Time end = window->end() > context_.now
                         ? window->end()
                         : window->end() + (cache.now() - cache.certainly_past());
    edges_.set(name, window->start() > context_.now ? window->start() : end);
  } else {
    edges_.cancel(name);
  }
  cache.set_window(name, std::move(window));
}

void WindowKeeper::report(const Symbol& name) {
  const NodeReservation* reservation = find(name);
  if (reservation == nullptr || !context_.active() || !context_.settings().writes_reports) {
    return;
  }
  if (NodeReservationStatus status = status_of(context_.cache, *reservation);
      status != reservation->status) {
    // Writing a long list, and reading it back, costs more than making it.
    context_.cache.note_effort(status.nodes.size() * effort::kChange);
    context_.actions.emplace_back(
        WriteReservationStatus{.name = name, .status = std::move(status)});
    start_lap_soon();  // the write may fail
  }
}

void WindowKeeper::start_lap_soon() { next_lap_ = std::min(next_lap_, context_.now + kBeforeLap); }

void WindowKeeper::review_changes(const Changes& changes) {
  const auto& windows = context_.cache.windows();
  if (changes.windows) {
    backlog_.mark_all_due();
  }
  // This is so when the cache has just synced, and whenever a queue comes or goes.
  for (const Symbol& name : changes.queues ? by_age() : std::deque<Symbol>{}) {
    if (!windows.contains(name)) {
      plan(name);
    }
  }
  for (const Symbol& name : changes.reservations) {
    const NodeReservation* reservation = find(name);
    const auto known = windows.find(name);
    if (reservation == nullptr || known == windows.end() ||
        known->second.spec != reservation->spec || !context_.leading) {
      plan(name);
      reports_.set(name, context_.now);
    }
  }
  const bool bears_on_windows =
      changes.nodes || changes.queues || changes.windows || context_.settings().writes_reports;
  if (bears_on_windows && !context_.cache.objects().all<NodeReservation>().empty()) {
    start_lap_soon();
  }
}

void WindowKeeper::advance() {
  while (const auto name = edges_.take_due(context_.now)) {
    plan(*name);
    reports_.set(*name, context_.now);
    backlog_.mark_all_due();
  }
  if (const auto name = reports_.take_due(context_.now)) {
    report(*name);
    return;
  }
  if (lap_.empty() && next_lap_ <= context_.now) {
    next_lap_ = kNever;
    lap_ = by_age();
  }
  if (!lap_.empty() && rested_at_ <= context_.now) {
    const std::size_t effort_before = context_.cache.effort();
    plan(lap_.front());
    report(lap_.front());
    lap_.pop_front();
    rested_at_ = context_.now + Duration{(context_.cache.effort() - effort_before) *
                                         kRestsTimesAsLong / effort::kMillisecond};
  }
}

Time WindowKeeper::next_due() const {
  return std::min({edges_.next(), reports_.next(), lap_.empty() ? next_lap_ : rested_at_});
}

}  // namespace muster
