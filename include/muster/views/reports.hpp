#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "muster/views/rows.hpp"

// The answers of the /v1 routes. Lists may come in any order, and go out sorted by name.
namespace muster::views {

/// Text is a table for a terminal, with control characters escaped.
enum class Format : std::uint8_t { Json, Text };

std::string encode_nodes(std::vector<NodeView> nodes, Format format);
std::string encode_queues(std::vector<QueueView> queues, Format format);
std::string encode_groups(std::vector<GroupView> groups, Format format);
std::string encode_pod(const PodView& pod, Format format);
std::string encode_audit(std::vector<std::string> differences, Format format);

}  // namespace muster::views
