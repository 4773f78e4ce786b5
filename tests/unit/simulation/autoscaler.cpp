// While there are faults it gives any answer or none. Afterwards it refuses everything.

#include "world.hpp"

namespace muster::testing {

void World::list_orders(Core& core) const {
  if (truth_.has_autoscaler) {
    core.end_list(Kind::ProvisioningRequest, now_);
  }
  for (const auto& [key, part] : orders_) {
    core.apply({part}, now_);
  }
}

void World::show_order(const OrderPart& part) {
  orders_[{part.kind, part.name}] = part;
  node_watch_.emplace_back(Object{part});
}

void World::write_order(const Action& action) {
  if (const auto* made = std::get_if<CreateOrderPart>(&action);
      made != nullptr && !orders_.contains({made->kind, made->name})) {
    const auto any_answer = static_cast<OrderAnswer>(dice_.roll(0, 3));
    const OrderAnswer answer = writes_fail ? any_answer : OrderAnswer::Refused;
    show_order({.kind = made->kind,
                .ns = made->owner.ns,
                .name = made->name,
                .uid = std::to_string(++order_parts_made),
                .order = made->order,
                .created = now_,
                .answer = made->kind == Kind::PodTemplate ? OrderAnswer::None : answer});
  } else if (const auto* gone = std::get_if<DeleteOrderPart>(&action)) {
    if (std::erase_if(orders_,
                      [&](const auto& entry) { return entry.second.uid == gone->part.uid; }) > 0) {
      node_watch_.emplace_back(
          Removal{.kind = gone->kind, .ns = gone->part.ns, .name = gone->part.name});
    }
  }
}

void World::refuse_orders() {
  for (auto [key, part] : std::map{orders_}) {
    if (part.kind != Kind::PodTemplate) {
      part.answer = OrderAnswer::Refused;
      show_order(part);
    }
  }
}

}  // namespace muster::testing
