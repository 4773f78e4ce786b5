#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "muster/core/core.hpp"

namespace muster::sim {

/// kube-scheduler, as far as Muster can tell: it samples the nodes that have room, calls the verbs,
/// and honours nominations. It has none of Muster's rules.
///
/// The real one retries every waiting pod after every deletion. This one skips the retries that
/// cannot succeed, so that a deep backlog costs little.
class Scheduler {
 public:
  explicit Scheduler(Core& core);

  /// Takes note of a pod that is on a node, or that waits for one and has no gate.
  void add(const std::string& uid);
  void note_evicted(const Symbol& job_uid) { evicted_jobs_.insert(job_uid); }
  void note_bound(const std::string& uid, const Symbol& node);
  /// Call it once the core has forgotten the pod.
  void remove(const std::string& uid);
  /// The pod was patched.
  void wake(const std::string& uid);
  void answered(const AnswerBind& answer, Time now);

  /// Tries one pod, if any is ready. Preemption's victims are added for the caller to delete.
  bool step(Time now, std::vector<std::string>& victims);
  [[nodiscard]] Time next_due() const { return later_.empty() ? kNever : later_.begin()->first; }

 private:
  struct Entry;
  using Turn = std::pair<std::int64_t, std::uint64_t>;  ///< minus the priority, then arrival
  using Line = std::map<Turn, Entry*>;

  struct Host {
    Node node;
    Resources free;
    std::map<std::int32_t, Resources> used_by_priority;
    Line nominees;
  };

  /// Waiting pods that would get the same answer.
  struct Kind {
    Line without_room;
    Line refused;
    std::size_t pods = 0;
  };
  struct KindKey {
    std::int32_t priority = 0;
    Resources request;
    Constraints constraints;
    Symbol ns;
    Symbol queue;
    bool in_gang = false;
    Symbol evicted_job;  ///< Muster may answer otherwise for a job that it has evicted

    friend std::strong_ordering operator<=>(const KindKey&, const KindKey&) = default;
  };

  struct Entry {
    std::string uid;
    Turn turn;
    Resources request;
    Constraints constraints;
    std::map<KindKey, Kind>::iterator kind;  ///< until it is bound
    Line* line = nullptr;                    ///< where it waits
    Host* host = nullptr;                    ///< once it is bound or being bound
    Host* nominated = nullptr;
    bool bound = false;

    [[nodiscard]] std::int32_t priority() const { return static_cast<std::int32_t>(-turn.first); }
  };

  static void move_to(Entry& entry, Line* line);
  /// Has the first pod tried that has room on a freed node. It may leave none for the others.
  void retry_on_freed();
  void retry_above(std::int32_t priority);
  void stop_waiting(Entry& entry);
  void count_running(const Entry& entry, int sign);
  void nominate(Entry& entry, const Symbol& node);
  void read_room(Host& host);
  void on_freed(Host& host);
  void retry_first(const Line& line);
  [[nodiscard]] static bool has_room(const Host& host, const Entry& entry, bool preempting);
  std::vector<std::string_view> sample(const Entry& entry, bool preempting);
  void bind(Entry& entry, const Pod& pod, std::string_view node, Time now);
  bool preempt(Entry& entry, const Pod& pod, Time now, std::vector<std::string>& victims);

  Core& core_;
  std::vector<Host> hosts_;
  std::unordered_map<std::string_view, Host*> host_by_name_;
  std::unordered_map<std::string, Entry> entries_;
  std::map<KindKey, Kind> kinds_;
  std::set<const Host*> freed_;
  std::unordered_set<Symbol> evicted_jobs_;
  Line ready_;
  std::multimap<Time, std::string> later_;
  std::unordered_map<CallId, std::string> calls_;
  std::map<std::int32_t, std::int64_t> running_by_priority_;
  std::size_t next_host_ = 0;
  std::uint64_t arrivals_ = 0;
  CallId last_call_ = 0;
};

}  // namespace muster::sim
