#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "muster/core/actions.hpp"
#include "muster/core/records.hpp"
#include "muster/core/usage_tally.hpp"
#include "muster/core/verbs.hpp"
#include "muster/model/settings.hpp"
#include "muster/model/trace.hpp"

namespace muster {

struct Parts;

/// Muster without I/O: events, requests and the time go in; answers and actions come out.
///
/// One strand owns it. After any call that is not const, perform `take_actions()` and arrange to
/// call `advance` at `next_due()`. Admission works in slices, so that verbs can come between.
class Core {
 public:
  explicit Core(Settings settings);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  ~Core();

  // The cluster.

  /// Give at most a few hundred events a call.
  void apply(std::vector<Event> events, Time now);
  /// Brackets a full list: `end_list` removes what was not applied since `begin_list`.
  /// Beginning again abandons the earlier list.
  void begin_list(Kind kind);
  /// `watched` is false if the API server lacks the kind, or does not let Muster read it.
  void end_list(Kind kind, Time now, bool watched = true);
  /// Every collection has been listed once. Until then the core decides nothing.
  void set_synced(Time now);
  /// A watch is known to be broken or behind. Nobody is evicted meanwhile.
  void set_stale(bool stale, Time now);
  /// By how much `now` is ahead of the API server's clock.
  void set_clock_lead(Duration lead);
  /// The N of Kubernetes 1.N. Until it is given, the newest rules hold.
  void set_server_version(int minor);
  /// A core leads until told otherwise. A standby claims and writes nothing.
  void set_leading(bool leading, std::string leader, Time now);

  // The verbs.

  FilterAnswer filter(Pod pod, NodeNames nodes, Mode mode, Time now);
  Scores prioritize(Pod pod, NodeNames nodes, Mode mode, Time now);
  PreemptAnswer preempt(Pod pod, const std::vector<Victims>& offered, Mode mode, Time now);
  /// The answer is an `AnswerBind` action, at once or up to `kLongestGangWait` later.
  void bind(CallId call, const BindRequest& request, Mode mode, Time now);
  /// The caller hung up. Its call may still be answered; drop that answer.
  void abandon_bind(CallId call, Time now);
  /// What the admission webhook should change in this new pod or job.
  [[nodiscard]] PodMutation mutation_of(Pod pod) const;
  [[nodiscard]] JobMutation mutation_of(Job job) const;
  /// Why the webhook should deny this in-place resize: its queue lacks the quota.
  [[nodiscard]] std::optional<Refusal> refusal_of_resize(const Pod& resized) const;

  // What came of actions.

  void binding_finished(const std::string& uid, BindingResult result, const std::string& message,
                        Time now);
  /// `node` is the pod's spec.nodeName, if it was found and has one.
  void pod_read(const std::string& uid, ReadResult result, const Symbol& node, Time now);
  void eviction_finished(const EvictPod& eviction, EvictionResult result,
                         const std::string& message, Time now);

  void owner_is_absent(const ReadOwner& read, Time now);
  void pod_tried(const TryPod& trial, const Pod& pod, Time now);

  // Usage records.

  /// Somebody will ask what was used. Call it before any pod ends.
  void measure_usage();
  /// One short step. True once the tally is whole.
  bool tally_usage(UsageTally& tally) const;
  /// No tally will begin before this time.
  void forget_usage_until(Time time);
  void set_stored_usage(StoredUsage stored);
  [[nodiscard]] const StoredUsage& stored_usage() const;

  // Time and actions.

  /// Runs due timers and one short slice of admission.
  void advance(Time now);
  /// In the past if there is work to do now; `kNever` if there is none.
  [[nodiscard]] Time next_due() const;
  std::vector<Action> take_actions();

  // Reading.

  /// For the views, which alone can see inside.
  [[nodiscard]] const Parts& parts() const { return *parts_; }
  /// How the totals differ from a recount.
  [[nodiscard]] Page<std::string> audit(std::size_t cursor) const;
  /// Every object that the cluster has shown.
  [[nodiscard]] SnapshotPage objects(const SnapshotPlace& place) const;
  /// The latest runs that this process saw end, from that time on.
  [[nodiscard]] Page<EndedRun> ended_runs(std::size_t cursor, Time from = {}) const;
  /// Of all nodes together.
  [[nodiscard]] Resources allocatable() const;
  [[nodiscard]] const Accelerators& accelerators() const;

  // Single objects, for a source that applies actions in memory. Null if unknown.

  [[nodiscard]] const Pod* find_pod(std::string_view uid) const;
  [[nodiscard]] const PodGroup* find_pod_group(GroupApi api, const Symbol& ns,
                                               const Symbol& name) const;
  [[nodiscard]] const ResourceClaim* find_claim(const Symbol& ns, const Symbol& name) const;
  [[nodiscard]] const Job* find_job(const Symbol& uid) const;
  /// The UIDs of those that exist.
  [[nodiscard]] std::vector<std::string> pods_of_job(const Symbol& uid) const;
  [[nodiscard]] const Queue* find_queue(const Symbol& name) const;
  [[nodiscard]] const NodeReservation* find_reservation(const Symbol& name) const;
  /// Of a pod, or of one pod or stand-in of a job.
  [[nodiscard]] std::optional<PodBrief> brief(std::string_view uid) const;
  /// As kube-scheduler sees it, which knows of no reservation. The node must exist.
  [[nodiscard]] Resources free_room_of(const Symbol& node) const;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace muster
