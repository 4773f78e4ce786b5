#pragma once

#include <set>
#include <string>

#include "admission/order_plan.hpp"
#include "context.hpp"
#include "timers.hpp"

namespace muster {

/// Which objects make up an order, and whose they are.
struct OrderForm {
  Kind kind = Kind::ProvisioningRequest;
  Symbol name;  ///< the label of all its parts, and the start of their names
  Kind owner_kind = Kind::Pod;
  PodRef owner;
};

/// Keeps the objects of orders true to them. A job's order always has the same name, so no two
/// leaders can make it twice.
class OrderWriter {
 public:
  /// What the watch shows of an order.
  struct Shown {
    OrderAnswer answer = OrderAnswer::None;
    std::string message;
    Time made = kNever;
  };

  explicit OrderWriter(Context& context);

  [[nodiscard]] OrderForm form_for(Kind kind, const Workload& work, std::size_t wish) const;
  [[nodiscard]] bool exists(const OrderForm& form) const { return !parts_of(form).empty(); }
  /// Creates what is missing. An autoscaler must never see a request without its templates.
  Shown write(const OrderForm& form, const OrderPlan& plan);
  /// What exists under this name is not to be taken for a later order's.
  void discard(const OrderForm& form);
  /// Deletes what is discarded and, if the open orders are given, what is part of none.
  void delete_unwanted(const std::set<ObjectName>* open);
  [[nodiscard]] bool is_deleting() const { return !discarded_.empty(); }
  void forget();

 private:
  [[nodiscard]] std::vector<const OrderPart*> parts_of(const OrderForm& form) const;
  /// Whether this call has not just been made.
  bool is_due(const std::string& call);

  Context& context_;
  std::string prefix_;  ///< tells its orders from those of a Muster that serves other schedulers
  std::set<std::string> discarded_;  ///< UIDs
  Timers<std::string> recent_calls_;
};

}  // namespace muster
