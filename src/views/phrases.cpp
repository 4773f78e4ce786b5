#include "phrases.hpp"

#include "json.hpp"

namespace muster::views {
namespace {

std::string_view word_for(KeeperView::Why why) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"waiting", "starting", "ordered", "exclusive", "dedicated", "reservation"});
  return kWords.at(static_cast<std::size_t>(why));
}

}  // namespace

std::string held_back_by(const QueueView& queue) {
  if (!queue.first_waiting) {
    return "";
  }
  const Refusal& why = queue.first_waiting->refusal;
  switch (why.rule) {
    case Rule::Quota:
      return why.queue == queue.name || !why.user.empty()
                 ? ""
                 : "the limit of " + why.queue.str() + " on " + why.resource.str();
    case Rule::Guarantee:
      return "other queues' guarantees of " + why.resource.str();
    case Rule::NotLent:
      return "another queue that waits for its share of " + why.resource.str();
    case Rule::QuotaKept:
      return why.queue == queue.name ? "" : "quota that is kept for a job that has waited long";
    default:
      return "";
  }
}

std::string_view why_no_start(const WaitView& wait) {
  constexpr auto kWords = std::to_array<std::string_view>({
      "it can never start as it is",
      "it is not in line until its reason is lifted",
      "only the first 100 in line are given a time",
      "it waits for a running job that has no time limit",
      "a job ahead of it in line has no time limit",
      "it depends on the autoscaler",
      "it starts when the terminating pods have gone",
      "Muster has not been able to work one out",
  });
  return wait.expected_start ? "" : kWords.at(static_cast<std::size_t>(wait.no_start));
}

bool is_visible(const KeeperView& keeper, VisibleNamespaces& visible) {
  if (keeper.ns.empty()) {
    return keeper.why == KeeperView::Why::Reservation || visible.sees_everything();
  }
  return visible.sees(keeper.ns.view());
}

std::string keeper_words(const KeeperView& keeper, VisibleNamespaces& visible) {
  if (keeper.why == KeeperView::Why::Reservation) {
    return "kept by Reservation " + keeper.name;
  }
  const bool is_lasting = keeper.is_lasting();
  std::string words{is_lasting ? word_for(keeper.why) : "kept"};
  if (is_visible(keeper, visible)) {
    words += (is_lasting ? " to " : " for ") + (keeper.key.empty() ? "" : keeper.ns.str() + "/") +
             keeper.name;
  }
  return words;
}

json::array write_keepers(const NodeView& node, VisibleNamespaces& visible) {
  return write_each(node.kept_for, [&](const KeeperView& keeper) {
    json::object object = object_of("why", word_for(keeper.why));
    if (is_visible(keeper, visible)) {
      put(object, "namespace", keeper.ns.view());
      object[keeper.key.empty() ? "name" : "job"] = keeper.name;
    }
    return object;
  });
}

}  // namespace muster::views
