#pragma once

#include <boost/container/static_vector.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "muster/cache/task.hpp"
#include "muster/model/job.hpp"

// Who owns whom, from the pods up to the objects that users made.
namespace muster {

/// The pods that a job has not made yet, and that Muster plans all the same.
struct PodPlan {
  struct Place {
    Symbol group;  ///< a LeaderWorkerSet's; else empty
    Symbol role;
    std::int32_t number = 0;
    friend std::strong_ordering operator<=>(const Place&, const Place&) = default;
  };

  // On the object that has the roles.
  std::map<Place, Task*> stand_ins;
  std::map<Symbol, Rare<Pod>> tried;  ///< by role: the template, as a dry run has changed it

  // On the top object.
  bool resuming = false;  ///< Muster has decided to; the watch may lag
  bool begins = false;    ///< it is new or has just been resumed, so its first pods are coming
  bool gave_up = false;   ///< they did not come as they were planned
};

/// An owner, and what names it as its controller. That may be seen before the owner is.
struct Family {
  Symbol key;  ///< `namespace/Kind/name`
  Kind kind = Kind::Job;
  const Job* job = nullptr;
  Family* parent = nullptr;
  std::vector<Family*> children;
  TaskList<&Task::family_position> pods;
  std::vector<Symbol> absent;  ///< the UIDs under this name that are known not to exist
  std::int32_t pod_groups = 0;
  Rare<Inherited> shared;  ///< what its last pod inherited, which the next one may share
  std::unique_ptr<PodPlan> plan;

  [[nodiscard]] const PodPlan& planned() const {
    static const PodPlan none;
    return plan ? *plan : none;
  }
  PodPlan& edit_plan() { return *(plan ? plan : plan = std::make_unique<PodPlan>()); }
  /// It makes no pods, and Muster has not decided to resume it.
  [[nodiscard]] bool is_suspended() const { return job->suspended && !planned().resuming; }
};

/// The owners above a pod that exist, the nearest first. It is valid until the cache next changes.
struct Lineage {
  static constexpr std::size_t kDeepest = 4;

  boost::container::static_vector<Family*, kDeepest> families;
  /// The next one up, if it has not been read and is not known to be absent.
  Family* unread = nullptr;
  Symbol unread_uid;

  /// What the user made. Null if there is none.
  [[nodiscard]] Family* top() const { return families.empty() ? nullptr : families.back(); }
  [[nodiscard]] const Job* job() const { return families.empty() ? nullptr : top()->job; }
  /// The highest that has roles. Null if none has.
  [[nodiscard]] Family* body() const;
};

/// `uid` is that of the family's own object. An empty one matches any.
Lineage lineage_from(Family* family, const Symbol& uid = {});
Lineage lineage_of(const Pod& pod, Family* family);
inline Lineage lineage_of(const Task& task) { return lineage_of(task.pod, task.family); }

/// Its own pods and its descendants', stand-ins included.
std::vector<Task*> pods_below(const Family& family);
/// It exists, has not ended, and is not being deleted.
inline bool is_alive(const Task& task) {
  return !task.stand_in && !task.gone && !task.pod.deletion && task.state != TaskState::Ended;
}
/// The Deployment that a pod's ReplicaSet is named after; empty if there is none.
std::string_view deployment_of(const Pod& pod);
Symbol job_key(const Symbol& ns, std::string_view kind, std::string_view name);

class Families {
 public:
  [[nodiscard]] Family* find(const Symbol& key) const;
  /// That of the pod's nearest owner. Null if Muster does not know its kind, or has no trace of it.
  [[nodiscard]] Family* find(const Pod& pod) const;
  [[nodiscard]] const std::unordered_map<Symbol, std::unique_ptr<Family>>& all() const {
    return families_;
  }

  /// Null for a kind that Muster does not know.
  Family* family_of(const Symbol& ns, const Owner& owner);
  Family& family_of(const Job& job);
  void set_job(Family& family, const Job* job);
  void join(Task& task);
  void leave(Task& task);
  /// Frees those that nothing names any more.
  void collect();

 private:
  std::unordered_map<Symbol, std::unique_ptr<Family>> families_;
  std::vector<Symbol> doubtful_;
};

}  // namespace muster
