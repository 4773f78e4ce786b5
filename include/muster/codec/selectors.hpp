#pragma once

#include <string_view>

#include "muster/model/labels.hpp"

// Selectors as kubectl writes them in a query. Both throw `DecodeError`.
namespace muster::codec {

/// `a=b,c!=d,e in (f,g),h notin (i),j,!k,l>1`
Selector parse_label_selector(std::string_view text);
/// `a=b,c!=d`. A backslash takes the next character as it is.
Selector parse_field_selector(std::string_view text);

}  // namespace muster::codec
