#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "effects/claim_keeper.hpp"
#include "effects/rollbacks.hpp"
#include "muster/core/records.hpp"
#include "muster/core/verbs.hpp"
#include "timers.hpp"

namespace muster {

/// Answers the bind verb. It checks the pod once more, holds a group's calls until all of its
/// quorum has called, sends the Bindings, and finds out what became of them.
class Binder final : public Part {
 public:
  Binder(Context& context, Backlog& backlog, Reservations& reservations, Rollbacks& rollbacks,
         Lifetimes& lifetimes, const ClaimKeeper& claim_keeper)
      : Part(context),
        backlog_(backlog),
        reservations_(reservations),
        rollbacks_(rollbacks),
        lifetimes_(lifetimes),
        claim_keeper_(claim_keeper) {}

  void bind(CallId call, const BindRequest& request, Mode mode);
  void abandon(CallId call);
  /// Refuses a held call, and releases its task.
  void refuse_held(Task& task, std::string error);
  void finished(const std::string& uid, BindingResult result, const std::string& message);
  void read(const std::string& uid, ReadResult result, const Symbol& node);

  void follow_up(Task& task) override;
  void conclude(Group& group) override;
  /// The API server is back, so there is no reason to wait before asking what became of a Binding.
  void read_doubtful();
  void stand_down();
  void advance() override;
  [[nodiscard]] Time next_due() const override { return reads_.next(); }

  [[nodiscard]] bool is_doubtful(const Task& task) const;
  [[nodiscard]] bool has_been_called() const { return called_; }
  [[nodiscard]] std::size_t held_calls() const { return held_.size(); }

  [[nodiscard]] const DecisionView* decision(const Task& task) const;

 private:
  /// A Binding that was sent, until the watch or a read has settled it.
  struct Sent {
    PodRef pod;
    Symbol node;
    Symbol group;
    std::optional<CallId> call;
    std::string message;  ///< why its outcome is unknown
    bool answered = false;
    bool reading = false;
    int reads = 0;
  };

  [[nodiscard]] std::optional<Refusal> check(const Task& task, const std::string& node) const;
  /// Takes over the call if the pod is on that node, or on its way there, and needs no new Binding.
  bool answer_repeat(CallId call, const Task& task, const BindRequest& request, bool dry_run);
  void accept(CallId call, Task& task, NodeState& node);
  void issue(Task& task, CallId call);
  void fail(const std::string& uid, const std::string& error);
  void answer(std::optional<CallId>& call, std::string error);

  Backlog& backlog_;
  Reservations& reservations_;
  Rollbacks& rollbacks_;
  Lifetimes& lifetimes_;
  const ClaimKeeper& claim_keeper_;

  std::unordered_map<const Task*, CallId> held_;
  std::unordered_map<CallId, Task*> held_by_call_;
  std::map<std::string, Sent> sent_;
  Timers<std::string> reads_;
  std::unordered_map<const Task*, DecisionView> decisions_;
  bool called_ = false;
};

}  // namespace muster
