#include "muster/cache/domains.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

namespace muster {
namespace {

/// Takes a run of digits off the front, without its leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

std::string domain_name(const Node& node, const std::vector<Symbol>& path) {
  std::string name = path.empty() ? node.name.str() : "";
  for (const Symbol& key : path) {
    name.append(name.empty() ? "" : ",").append(key.view()).append("=");
    name.append(label_value(node.labels, key).view());
  }
  return name;
}

}  // namespace

bool comes_before(std::string_view a, std::string_view b) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left.front()) && is_digit(right.front())) {
      const std::string_view x = take_number(left);
      const std::string_view y = take_number(right);
      if (x != y) {
        return std::pair{x.size(), x} < std::pair{y.size(), y};
      }
    } else if (left.front() != right.front()) {
      return left.front() < right.front();
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return std::pair{left.size(), a} < std::pair{right.size(), b};
}

Domains::Domains(const Slots<NodeState>& nodes, std::vector<Symbol> path)
    : path_(std::move(path)), by_slot_(nodes.extent(), SIZE_MAX) {
  std::map<std::string, std::vector<const NodeState*>, decltype(&comes_before)> by_name{
      comes_before};
  nodes.for_each([&](const NodeState& state) {
    if (state.present &&
        (path_.empty() || find_label(state.node.labels, path_.back()) != nullptr)) {
      by_name[domain_name(state.node, path_)].push_back(&state);
    }
  });
  for (auto& [name, members] : by_name) {
    std::ranges::sort(members, comes_before,
                      [](const NodeState* state) { return state->node.name.view(); });
    for (const NodeState* state : members) {
      by_slot_[state->slot] = all_.size();
    }
    all_.push_back({.name = name, .nodes = std::move(members), .position = all_.size()});
  }
}

}  // namespace muster
