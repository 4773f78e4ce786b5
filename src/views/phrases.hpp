#pragma once

#include <algorithm>
#include <boost/json/object.hpp>
#include <string>
#include <string_view>

#include "muster/cache/workloads/traits.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/model/visible_namespaces.hpp"
#include "muster/views/rows.hpp"

// How the views write what several of them show.
namespace muster::views {

inline std::string to_the_second(Time time) {
  return codec::format_time(std::chrono::ceil<std::chrono::seconds>(time));
}

/// A pod of a hand-written snapshot has no time.
inline bool is_known(Time time) { return time != kNever && time > Time{}; }

/// `Kind` of `namespace/Kind/name`.
inline std::string_view kind_in(const Symbol& job) {
  const std::string_view rest = without_namespace(job);
  return rest.substr(0, rest.find('/'));
}

/// An empty item adds nothing.
inline void append_item(std::string& list, std::string_view item, std::string_view between = ", ") {
  list.append(list.empty() || item.empty() ? "" : between).append(item);
}

inline std::string indented(const Symbol& queue, std::size_t depth) {
  constexpr std::size_t kDeepest = 16;
  return std::string(2 * std::min(depth, kDeepest), ' ') + queue.str();
}

/// What the queue uses of its accelerators, and of each resource that its limits name.
inline Resources limited_use(const QueueView& queue) {
  Resources used;
  for (const Resources* limits : {&queue.spec.capability, &queue.deserved}) {
    for (const auto& [name, limit] : *limits) {
      used.set(name, queue.status.used[name]);
    }
  }
  for (const Symbol& name : queue.accelerators) {
    used.set(name, queue.status.used[name]);
  }
  return used;
}

/// What keeps the queue's first job waiting, if that is neither the nodes nor its own limits.
std::string held_back_by(const QueueView& queue);
/// Empty if it has an expected start.
std::string_view why_no_start(const WaitView& wait);
/// Whether the reader may know whom the node is kept for.
bool is_visible(const KeeperView& keeper, VisibleNamespaces& visible);
/// Such as `kept for speech/asr`.
std::string keeper_words(const KeeperView& keeper, VisibleNamespaces& visible);
boost::json::array write_keepers(const NodeView& node, VisibleNamespaces& visible);

inline boost::json::object write_window(const WindowView& window) {
  return {{"name", window.name.view()},
          {"start", to_the_second(window.start)},
          {"end", to_the_second(window.end)}};
}

}  // namespace muster::views
