#include "action_writer.hpp"

#include <array>

#include "muster/codec/watch.hpp"
#include "muster/kube/log.hpp"
#include "muster/kube/requests.hpp"
#include "muster/model/overloaded.hpp"
#include "pause.hpp"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxWorkers = 32;
/// The other workers stay free for Bindings, however slowly patches are answered.
constexpr std::size_t kMaxWorkersForOtherWrites = 16;
/// Statuses and Events can wait, and a burst of them would take every core for its handshakes.
constexpr std::size_t kMaxReportsAtOnce = 3;
/// A later Binding could land after kube-scheduler has given up and offered the room to another.
constexpr auto kLongestUnsentBinding = 30s;
constexpr int kUntrackAttempts = 3;
constexpr int kBindingAttempts = 3;
constexpr Duration kLongestRetryAfter = 2s;
constexpr auto kWarningInterval = 1s;

/// The values of the label `action` in metrics.
namespace call {
constexpr std::string_view kBind = "bind";
constexpr std::string_view kRead = "read";
constexpr std::string_view kEvict = "evict";
constexpr std::string_view kDryRun = "evict-dry-run";
constexpr std::string_view kWake = "wake";
constexpr std::string_view kClear = "clear-nomination";
constexpr std::string_view kGate = "open-gate";
constexpr std::string_view kMark = "mark-failed-start";
constexpr std::string_view kMemory = "save-memory";
constexpr std::string_view kOwner = "read-owner";
constexpr std::string_view kTry = "try-pod";
constexpr std::string_view kSuspend = "stop-job";
constexpr std::string_view kResume = "resume-job";
constexpr std::string_view kUntrack = "untrack-pod";
constexpr std::string_view kFail = "fail-pod";
constexpr std::string_view kExplain = "explain-gate";
constexpr std::string_view kGroup = "group-status";
constexpr std::string_view kQueue = "queue-status";
constexpr std::string_view kReservation = "reservation-status";
constexpr std::string_view kClaim = "clear-claim";
constexpr std::string_view kOrder = "order-nodes";
constexpr std::string_view kEvent = "event";
constexpr std::array kEvery{kBind,    kRead,  kEvict,       kDryRun,  kWake,    kClear,
                            kGate,    kMark,  kMemory,      kExplain, kGroup,   kQueue,
                            kClaim,   kEvent, kOwner,       kTry,     kSuspend, kResume,
                            kUntrack, kFail,  kReservation, kOrder};
}  // namespace call

/// Empty for an action that is no API call.
std::string_view label_of(const Action& action) {
  return std::visit(
      Overloaded{[](const BindPod&) { return call::kBind; },
                 [](const ReadPod&) { return call::kRead; },
                 [](const EvictPod& e) { return e.dry_run ? call::kDryRun : call::kEvict; },
                 [](const WakePod&) { return call::kWake; },
                 [](const ClearNomination&) { return call::kClear; },
                 [](const OpenGate&) { return call::kGate; },
                 [](const MarkFailedLaunch&) { return call::kMark; },
                 [](const RecordStart&) { return call::kMemory; },
                 [](const SaveMemory&) { return call::kMemory; },
                 [](const ReadOwner&) { return call::kOwner; },
                 [](const TryPod&) { return call::kTry; },
                 [](const ChangeJob& c) {
                   return c.to == ChangeJob::To::Resume ? call::kResume : call::kSuspend;
                 },
                 [](const UntrackPod&) { return call::kUntrack; },
                 [](const FailPod&) { return call::kFail; },
                 [](const ExplainGate&) { return call::kExplain; },
                 [](const WriteGroupStatus&) { return call::kGroup; },
                 [](const WriteQueueStatus&) { return call::kQueue; },
                 [](const WriteReservationStatus&) { return call::kReservation; },
                 [](const ClearClaim&) { return call::kClaim; },
                 [](const CreateOrderPart&) { return call::kOrder; },
                 [](const DeleteOrderPart&) { return call::kOrder; },
                 [](const RecordEvent&) { return call::kEvent; },
                 [](const AnswerBind&) { return std::string_view{}; },
                 [](const Note&) { return std::string_view{}; }},
      action);
}

BindingResult binding_result(const ApiReply& reply) {
  if (reply.ok()) {
    return BindingResult::Bound;
  }
  const bool refused = reply.status >= 300 && reply.status < 500 && reply.status != 409;
  return refused || !reply.sent ? BindingResult::Failed : BindingResult::Unknown;
}

EvictionResult eviction_result(const ApiReply& reply) {
  if (reply.ok()) {
    return EvictionResult::Accepted;
  }
  return reply.status == 404 ? EvictionResult::Gone : EvictionResult::Failed;
}

std::pair<ReadResult, Symbol> read_result(const PodRef& pod, const ApiReply& reply) {
  if (!reply.ok()) {
    return {reply.status == 404 ? ReadResult::Gone : ReadResult::Failed, {}};
  }
  try {
    codec::PodPlacement found = codec::decode_pod_placement(reply.body);
    if (found.uid != pod.uid) {
      return {ReadResult::Gone, {}};
    }
    return {ReadResult::Found, std::move(found.node)};
  } catch (const codec::DecodeError&) {
    return {ReadResult::Failed, {}};
  }
}

template <typename Value>
std::optional<Value> object_in(Kind kind, const ApiReply& reply) {
  try {
    return reply.ok() ? std::optional{std::get<Value>(codec::decode_object(kind, reply.body))}
                      : std::nullopt;
  } catch (const codec::DecodeError&) {
    return std::nullopt;
  }
}

bool is_absent(const ReadOwner& read, const ApiReply& reply) {
  const std::optional<Job> job = object_in<Job>(read.kind, reply);
  return reply.ok() ? !job || (!read.job.uid.empty() && job->uid.view() != read.job.uid)
                    : reply.status == 404;
}

/// The task that tells the core; empty for an action that reports nothing.
Strand::Task outcome_of(const Action& action, const ApiReply& reply) {
  if (const auto* bind = std::get_if<BindPod>(&action)) {
    return [uid = bind->pod.uid, result = binding_result(reply), message = reply.message](
               Core& core, Time now) { core.binding_finished(uid, result, message, now); };
  }
  if (const auto* read = std::get_if<ReadPod>(&action)) {
    return [uid = read->pod.uid, result = read_result(read->pod, reply)](Core& core, Time now) {
      core.pod_read(uid, result.first, result.second, now);
    };
  }
  if (const auto* evict = std::get_if<EvictPod>(&action)) {
    return [eviction = *evict, result = eviction_result(reply), message = reply.message](
               Core& core, Time now) { core.eviction_finished(eviction, result, message, now); };
  }
  if (const auto* read = std::get_if<ReadOwner>(&action);
      read != nullptr && is_absent(*read, reply)) {
    return [read = *read](Core& core, Time now) { core.owner_is_absent(read, now); };
  }
  constexpr int kCreated = 201;
  if (const auto* trial = std::get_if<TryPod>(&action);
      trial != nullptr && reply.status == kCreated) {
    if (std::optional<Pod> pod = object_in<Pod>(Kind::Pod, reply)) {
      return [trial = *trial, pod = std::move(*pod)](Core& core, Time now) {
        core.pod_tried(trial, pod, now);
      };
    }
  }
  return {};
}

/// Whether such a write only informs people, so that no pod waits for it.
bool is_report(std::optional<WriteQueue::Urgency> urgency) {
  return urgency >= WriteQueue::Urgency::Status;
}

ApiReply unsent(std::string_view why) { return {.message = fmt::format("not sent: {}", why)}; }

}  // namespace

std::string_view result_of(const ApiReply& reply) {
  if (reply.ok()) {
    return "ok";
  }
  if (reply.status == 0) {
    return reply.sent ? "unanswered" : "unsent";
  }
  return reply.status < 500 ? "refused" : "error";
}

ActionWriter::ActionWriter(Strand& strand, ApiServer& server, std::string hostname, int per_second)
    : strand_(strand), server_(server), hostname_(std::move(hostname)), rate_(per_second) {
  // Prometheus sees no increase in a series that is born at 1.
  for (const std::string_view result : kCallResults) {
    for (const std::string_view label : call::kEvery) {
      counts_[{label, result}] = 0;
    }
  }
}

ActionWriter::~ActionWriter() {
  {
    const std::scoped_lock lock{mutex_};
    stop_.request_stop();
  }
  work_arrived_.notify_all();
  for (std::thread& worker : workers_) {
    worker.join();
  }
}

void ActionWriter::push(Action action) {
  const std::scoped_lock lock{mutex_};
  const Clock::time_point now = Clock::now();
  open_bindings_ += std::holds_alternative<BindPod>(action) ? 1 : 0;
  const std::string_view why = winding_down_ ? "Muster is stopping" : obstacle(action);
  const std::string_view label = label_of(action);
  if (!why.empty()) {
    report(action, unsent(why));
  } else if (!queue_.push(std::move(action), now)) {
    ++counts_[{label, "unsent"}];
  }
  call_worker();
}

void ActionWriter::lead_until(Clock::time_point end) {
  const std::scoped_lock lock{mutex_};
  // What was decided before a gap in leadership may be wrong after it.
  lead_until_ = std::min(lead_until_, end);
  if (Clock::now() >= lead_until_) {
    withdraw_obstructed();
  }
  lead_until_ = end;
}

void ActionWriter::set_stale(bool stale) {
  const std::scoped_lock lock{mutex_};
  stale_ = stale;
  withdraw_obstructed();
}

void ActionWriter::wind_down() {
  const std::scoped_lock lock{mutex_};
  winding_down_ = true;
  withdraw_obstructed();
}

bool ActionWriter::binding() const {
  const std::scoped_lock lock{mutex_};
  return open_bindings_ != 0;
}

SourceStatistics::CallCounts ActionWriter::counts() const {
  const std::scoped_lock lock{mutex_};
  return counts_;
}

void ActionWriter::work() {
  std::unique_lock lock{mutex_};
  while (!stop_.stop_requested()) {
    if (const Clock::time_point start = next_start(); start > Clock::now()) {
      wait_for_work(start, lock);
    } else if (idle_connections_.empty()) {
      idle_connections_.push_back(std::make_unique<ApiConnection>(server_, stop_.get_token()));
    } else {
      std::unique_ptr<ApiConnection> connection = std::move(idle_connections_.back());
      idle_connections_.pop_back();
      const std::size_t reports = is_report(queue_.next()) ? 1 : 0;
      busy_with_reports_ += reports;
      send(queue_.pop(), *connection, lock);
      busy_with_reports_ -= reports;
      idle_connections_.push_back(std::move(connection));
    }
  }
}

void ActionWriter::wait_for_work(Clock::time_point start, std::unique_lock<std::mutex>& lock) {
  if (start >= alarm_) {
    work_arrived_.wait(lock);
    return;
  }
  alarm_ = start;
  work_arrived_.wait_until(lock, start);
  if (alarm_ == start) {
    alarm_ = Clock::time_point::max();
  }
}

void ActionWriter::send(const WriteQueue::Write& write, ApiConnection& connection,
                        std::unique_lock<std::mutex>& lock) {
  ApiReply reply;
  if (const std::string_view why = obstacle(write); why.empty()) {
    rate_.spend(Clock::now());
    ++busy_workers_;
    call_worker();
    lock.unlock();
    reply = call(write, connection);
    lock.lock();
    --busy_workers_;
  } else {
    reply = unsent(why);
  }
  queue_.finish(write);
  report(write.action, reply);
}

ApiReply ActionWriter::call(const WriteQueue::Write& write, ApiConnection& connection) {
  ApiRequest request;
  try {
    request = action_request(write.action, hostname_,
                             std::chrono::floor<Duration>(std::chrono::system_clock::now()));
  } catch (const std::invalid_argument& error) {
    return unsent(error.what());
  }
  std::string_view why;
  request.wanted = [&] {
    const std::scoped_lock lock{mutex_};
    why = obstacle(write);
    return why.empty();
  };
  for (int attempt = 1;; ++attempt) {
    ApiReply reply = connection.call(request);
    if (const auto fallback =
            reply.status == 404 ? fallback_request(write.action, request) : std::nullopt) {
      reply = connection.call(*fallback);
    } else if (const auto sequel =
                   reply.ok() ? sequel_request(write.action, reply.body) : std::nullopt) {
      reply = connection.call(*sequel);
    }
    if (std::holds_alternative<UntrackPod>(write.action) && reply.status == 409 &&
        attempt < kUntrackAttempts) {
      continue;  // the pod changed between the two calls
    }
    // A 429 is given before the server acts, so sending a Binding again is no replay.
    const bool again = std::holds_alternative<BindPod>(write.action) && reply.status == 429 &&
                       reply.retry_after && *reply.retry_after <= kLongestRetryAfter &&
                       attempt < kBindingAttempts;
    if (!again || !pause_for(*reply.retry_after, stop_.get_token())) {
      return why.empty() ? reply : unsent(why);
    }
  }
}

ActionWriter::Clock::time_point ActionWriter::next_start() const {
  const std::optional<WriteQueue::Urgency> next = queue_.next();
  if (!next) {
    return Clock::time_point::max();
  }
  const bool crowded = busy_workers_ >= kMaxWorkersForOtherWrites ||
                       (is_report(next) && busy_with_reports_ >= kMaxReportsAtOnce);
  return crowded && next != WriteQueue::Urgency::Binding ? Clock::time_point::max()
                                                         : rate_.allowed();
}

void ActionWriter::call_worker() {
  if (next_start() >= alarm_ || stop_.stop_requested()) {
    return;
  }
  if (busy_workers_ < workers_.size()) {
    work_arrived_.notify_one();
  } else if (workers_.size() < kMaxWorkers) {
    workers_.emplace_back([this] { work(); });
  }
}

std::string_view ActionWriter::obstacle(const Action& action) const {
  if (std::holds_alternative<ReadPod>(action)) {
    return {};
  }
  if (Clock::now() >= lead_until_) {
    return "this replica does not lead";
  }
  if (winding_down_ && !std::holds_alternative<BindPod>(action)) {
    return "Muster is stopping";
  }
  const std::string_view label = label_of(action);
  const bool ends_pods = label == call::kEvict || label == call::kDryRun ||
                         label == call::kSuspend || label == call::kFail;
  return stale_ && ends_pods ? "the cache is stale" : "";
}

std::string_view ActionWriter::obstacle(const WriteQueue::Write& write) const {
  const bool late = std::holds_alternative<BindPod>(write.action) &&
                    Clock::now() - write.queued > kLongestUnsentBinding;
  return late ? "the Binding waited too long for its turn; see --api-qps" : obstacle(write.action);
}

void ActionWriter::withdraw_obstructed() {
  const auto obstructed = [this](const Action& action) { return !obstacle(action).empty(); };
  for (const Action& action : queue_.withdraw(obstructed)) {
    report(action, unsent(obstacle(action)));
  }
}

void ActionWriter::report(const Action& action, const ApiReply& reply) {
  ++counts_[{label_of(action), result_of(reply)}];
  if (Strand::Task outcome = outcome_of(action, reply)) {
    strand_.post(std::move(outcome));
  }
  open_bindings_ -= std::holds_alternative<BindPod>(action) ? 1 : 0;
  if (reply.ok()) {
    return;
  }
  // Objects go and change under our writes all the time. An outage fails thousands at once.
  // A 422 is usually a patch whose test failed, but for a claim it is a right that Muster lacks.
  const bool routine = reply.status == 404 || reply.status == 409 ||
                       (reply.status == 422 && !std::holds_alternative<ClearClaim>(action));
  const bool warn = !routine && Clock::now() >= next_warning_;
  if (warn) {
    next_warning_ = Clock::now() + kWarningInterval;
  }
  log::at(warn ? log::Level::Warning : log::Level::Debug, "API call \"{}\" failed: {}",
          label_of(action), reply.message);
}

}  // namespace muster::kube
