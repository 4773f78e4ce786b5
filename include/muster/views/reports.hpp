#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "muster/views/rows.hpp"

// The answers of the /v1 routes.
namespace muster::views {

/// Text is a table for a terminal, with control characters escaped.
enum class Format : std::uint8_t { Json, Text };

std::string as_json(const std::vector<NodeView>& nodes);
std::string as_json(const std::vector<QueueView>& queues);
std::string as_json(const std::vector<GroupView>& groups);
std::string as_json(const PodView& pod);
std::string as_json(const std::vector<std::string>& differences);

std::string as_text(const std::vector<NodeView>& nodes);
std::string as_text(const std::vector<QueueView>& queues);
std::string as_text(const std::vector<GroupView>& groups);
std::string as_text(const PodView& pod);
std::string as_text(const std::vector<std::string>& differences);

inline auto sort_key(const NodeView& node) { return std::tie(node.name); }
inline auto sort_key(const QueueView& queue) { return std::tie(queue.name); }
inline auto sort_key(const GroupView& group) { return std::tie(group.ns, group.name); }
inline auto sort_key(const std::string& difference) { return std::tie(difference); }

template <typename Row>
std::string encode_sorted(std::vector<Row> rows, Format format) {
  std::ranges::sort(rows, {}, [](const Row& row) { return sort_key(row); });
  return format == Format::Json ? as_json(rows) : as_text(rows);
}

}  // namespace muster::views
