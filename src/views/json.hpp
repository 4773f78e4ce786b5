#pragma once

#include "codec/write.hpp"

// The codec's tools for writing JSON.
namespace muster::views {

namespace json = boost::json;

using codec::json_text, codec::list_of, codec::named, codec::object_of, codec::put, codec::text_of,
    codec::word_for, codec::Words, codec::write_each, codec::write_figures, codec::write_labels,
    codec::write_resources, codec::write_symbol;

}  // namespace muster::views
