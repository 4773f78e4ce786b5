#pragma once

#include <algorithm>
#include <cmath>

#include "codec/write.hpp"

// The codec's tools for writing JSON.
namespace muster::views {

namespace json = boost::json;

using codec::json_text, codec::list_of, codec::named, codec::object_of, codec::put, codec::text_of,
    codec::word_for, codec::Words, codec::write_each, codec::write_figures, codec::write_labels,
    codec::write_resources, codec::write_symbol;

/// An integer, unless it has a share of a device.
inline json::value write_count(double count) {
  constexpr double kLargest = 9e18;
  return count == std::floor(count)
             ? json::value(static_cast<std::int64_t>(std::min(count, kLargest)))
             : json::value(count);
}

}  // namespace muster::views
