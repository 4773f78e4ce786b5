#include "usage_recorder.hpp"

#include <algorithm>

#include "action_writer.hpp"
#include "muster/kube/log.hpp"

namespace muster::kube {
namespace {

/// A crash loses what has ended since the last turn. Turns that take long come less often.
constexpr Duration kShortestRecordingRest = std::chrono::seconds{10};
constexpr Duration kLongestRecordingRest = std::chrono::seconds{30};
constexpr int kRestPerTurn = 50;
constexpr Duration kRestAfterTrouble = std::chrono::seconds{5};
/// The Date header has whole seconds.
constexpr Duration kServerClockSlack = std::chrono::seconds{2};
constexpr std::string_view kRecordCall = "usage-record";

struct Stopped {};

}  // namespace

UsageRecorder::UsageRecorder(Strand& strand, ApiServer& server) : strand_(strand), server_(server) {
  for (const std::string_view result : kCallResults) {
    counts_[{kRecordCall, result}] = 0;
  }
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    try {
      run(stop);
    } catch (const Stopped&) {
      log::debug("stopped while recording usage");
    }
  }};
}

void UsageRecorder::set_standing(const Standing& standing) {
  const std::scoped_lock lock{mutex_};
  // kube-scheduler gives up its Lease as the pod stops. The last turn is safe without it.
  if (!winding_down_) {
    const Duty awake = standing.leading ? Duty::Record : Duty::Follow;
    duty_ = standing.synced && !standing.stale ? awake : Duty::Wait;
    changed_.notify_all();
  }
}

void UsageRecorder::wind_down() {
  const std::scoped_lock lock{mutex_};
  winding_down_ = true;
  changed_.notify_all();
}

bool UsageRecorder::recording() const {
  const std::scoped_lock lock{mutex_};
  return !finished_;
}

void UsageRecorder::add_counts(SourceStatistics::CallCounts& counts) const {
  const std::scoped_lock lock{mutex_};
  counts.insert(counts_.begin(), counts_.end());
}

void UsageRecorder::run(const std::stop_token& stop) {
  using std::chrono::steady_clock;

  ApiRecordStore store{server_,
                       stop,
                       {.may_write =
                            [this] {
                              const std::scoped_lock lock{mutex_};
                              return duty_ == Duty::Record || winding_down_;
                            },
                        .wrote =
                            [this](const ApiReply& reply) {
                              const std::scoped_lock lock{mutex_};
                              ++counts_[{kRecordCall, result_of(reply)}];
                            }}};
  UsageKeeper keeper{store, [&](const std::function<void(Core&)>& step) {
                       in_core([&](Core& core, Time) { step(core); }, stop);
                     }};
  steady_clock::time_point led_at = steady_clock::time_point::min();
  std::unique_lock lock{mutex_};
  while (!winding_down_ && !stop.stop_requested()) {
    const Duty duty = duty_;
    lock.unlock();
    const Duration rest = take_turn(keeper, duty, stop);
    lock.lock();
    changed_.wait_for(lock, stop, rest, [&] { return duty_ != duty || winding_down_; });
    led_at = duty == Duty::Record ? steady_clock::now() : led_at;
  }
  // The Lease may also go a moment before the signal comes.
  const bool led = duty_ == Duty::Record ||
                   (duty_ == Duty::Follow && led_at > steady_clock::now() - kShortestRecordingRest);
  lock.unlock();
  if (led && !stop.stop_requested()) {
    take_turn(keeper, Duty::Record, stop);
  }
  lock.lock();
  finished_ = true;
}

Duration UsageRecorder::take_turn(UsageKeeper& keeper, Duty duty, const std::stop_token& stop) {
  const auto began = std::chrono::steady_clock::now();
  try {
    if (duty == Duty::Follow) {
      keeper.follow();
    } else if (duty == Duty::Record) {
      Time now;
      in_core([&](Core&, Time time) { now = time; }, stop);
      // A clock that is far ahead would book hours that are to come, and delete records early.
      keeper.record(std::min(now, server_.time().value_or(now) + kServerClockSlack));
      if (std::exchange(trouble_, std::nullopt)) {
        log::info("usage is being recorded");
      }
    }
  } catch (const RecordError& error) {
    if (duty == Duty::Record && !stop.stop_requested()) {
      complain(error);
    }
    if (error.is_unavailable()) {
      in_core([](Core& core, Time now) { core.forget_usage_until(now - kLongestRecordingRest); },
              stop);
    }
    return kRestAfterTrouble;
  }
  const auto took = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
  return std::clamp(took * kRestPerTurn, kShortestRecordingRest, kLongestRecordingRest);
}

void UsageRecorder::in_core(const Strand::Task& step, const std::stop_token& stop) {
  // The strand has ended by the time that this thread is stopped, so `step` is not run after that.
  strand_.post([this, &step](Core& core, Time now) {
    step(core, now);
    const std::scoped_lock lock{mutex_};
    step_done_ = true;
    changed_.notify_all();
  });
  std::unique_lock lock{mutex_};
  if (!changed_.wait(lock, stop, [this] { return std::exchange(step_done_, false); })) {
    throw Stopped{};
  }
}

void UsageRecorder::complain(const RecordError& error) {
  using enum RecordError::Cause;
  if (std::exchange(trouble_, error.cause()) == error.cause()) {
    return;
  }
  const std::string_view remedy =
      error.cause() == Forbidden
          ? R"(grant Muster "list", "create", "update" and "deletecollection" on usagerecords: )"
          : "";
  const bool routine = error.cause() == NoCrd || error.cause() == Changed;
  log::at(routine ? log::Level::Info : log::Level::Warning, "usage is not being recorded: {}{}",
          remedy, error.what());
}

}  // namespace muster::kube
