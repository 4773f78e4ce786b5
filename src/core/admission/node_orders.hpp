#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "admission/order_plan.hpp"
#include "admission/order_writer.hpp"
#include "backlog/backlog.hpp"
#include "effects/reservations.hpp"
#include "part.hpp"

namespace muster {

/// Orders nodes from an autoscaler for work that has quota and lacks room, and keeps that quota and
/// the nodes that come until the work starts.
///
///     place --> asked --granted--> coming --the work starts or goes--> gone
///                 |--refused--> the next domain, or a back-off once none is left
///                 '--no answer--> left to the autoscaler's usual scale-up
class NodeOrders final : public Part {
 public:
  NodeOrders(Context& context, Backlog& backlog, Reservations& reservations)
      : Part(context, Step::Report),
        backlog_(backlog),
        reservations_(reservations),
        writer_(context) {}

  /// Whether nodes are to be ordered for this work, which lacks room. Its gates stay shut if so.
  [[nodiscard]] bool handles(const Work& work, const Ask& ask) const;
  /// Opens an order, unless the work has one or must wait for its next turn.
  void place(Work& work, const Ask& ask);
  void cancel(Work& work);

  [[nodiscard]] bool is_open(const Work& work) const { return orders_.contains(work.id); }
  [[nodiscard]] bool are_coming(const Work& work) const;
  /// What its order has come to. Absent if it has had none.
  [[nodiscard]] std::optional<Refusal> refusal_of(const Work& work) const;

  /// Keeps an earlier leader's nodes and quota, before any other work is offered them.
  void take_over();
  /// All work has had its turn, so what no order claims soon is left from an earlier leader.
  void end_pass();
  void stand_down();

  void review_changes(const Changes& changes) override;
  void review_task(Task& /*task*/) override { works_changed_ = !orders_.empty(); }
  void review_group(Group& /*group*/) override { works_changed_ = !orders_.empty(); }
  void advance() override;
  [[nodiscard]] Time next_due() const override;

 private:
  struct Order {
    OrderForm form;
    std::size_t wish = 0;  ///< a hash of what the work asked for
    OrderPlan plan;        ///< empty between two attempts
    int attempt = 0;
    Time placed;
    Time last_wanted;
    Time made = kNever;  ///< by the API server's clock
    OrderAnswer answer = OrderAnswer::None;
    bool has_new_nodes = false;
    bool keeps_quota = false;  ///< the work's hold is the order's
  };
  /// Of work whose orders have come to nothing.
  struct Setback {
    int rounds = 0;
    Time until;
    bool unanswered = false;
  };

  [[nodiscard]] std::optional<Kind> kind() const;
  [[nodiscard]] bool is_inherited(const Work& work, const Ask& ask) const;
  void keep_quota(Work& work, Order& order);
  /// With `checks`, their work is judged again too.
  void follow_orders(bool checks);
  void follow_answer(Work& work, Order& order);
  void give_up(Work& work, const std::string& why, bool unanswered);
  void close(WorkloadId id);
  void serve_again(WorkloadId id);
  void share_out_nodes();
  void earmark();

  Backlog& backlog_;
  Reservations& reservations_;
  OrderWriter writer_;
  std::map<WorkloadId, Order> orders_;
  std::map<WorkloadId, Setback> setbacks_;
  std::set<WorkloadId> turned_away_;  ///< there were too many orders
  Time last_answer_;
  Time next_check_;
  bool changed_ = false;
  bool works_changed_ = false;
  Time sweeps_from_ = kNever;
  bool has_swept_ = false;
};

}  // namespace muster
