// Which Reservations want which nodes.

#include <algorithm>

#include "muster/cache/cache.hpp"

namespace muster {
namespace {

void list_on(NodeState& state, const Window& window) {
  if (state.present && window.wants(state.node)) {
    state.windows.insert(
        std::ranges::upper_bound(state.windows, window.start(), {}, &Window::start), &window);
  }
}

}  // namespace

bool Window::selects(const Node& node) const {
  return std::ranges::includes(node.labels, spec.node_selector);
}

bool Window::wants(const Node& node) const {
  return (!spec.nodes || std::ranges::binary_search(picked, node.name)) && selects(node);
}

void Cache::follow(const NodeReservation* before, const NodeReservation* after) {
  changes_.reservations.push_back((after != nullptr ? after : before)->name);
}

void Cache::list_windows_on(NodeState& state) const {
  state.windows.clear();
  for (const auto& [name, window] : windows_) {
    list_on(state, window);
  }
}

void Cache::set_window(const Symbol& name, std::optional<Window> window) {
  const auto known = windows_.find(name);
  if (known == windows_.end() ? !window : known->second == window) {
    return;
  }
  if (known != windows_.end()) {
    nodes_.for_each([&](NodeState& state) { std::erase(state.windows, &known->second); });
    windows_.erase(known);
  }
  if (window) {
    const Window& listed = windows_.emplace(name, std::move(*window)).first->second;
    nodes_.for_each([&](NodeState& state) {
      list_on(state, listed);
      if (state.occupancy.reservations > 0) {
        changes_.room_shrank.push_back(&state);
      }
    });
  }
  changes_.windows = true;
  ++version_;
  ++capacity_version_;
}

}  // namespace muster
