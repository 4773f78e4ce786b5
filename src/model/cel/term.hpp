// The part of the Common Expression Language in which devices are selected.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "muster/model/device_selector.hpp"

namespace re2 {
class RE2;
}  // namespace re2

namespace muster::cel {

struct Term {
  enum class Kind : std::uint8_t {
    Unread,
    Device,
    Text,
    Integer,
    Boolean,
    List,
    Member,    ///< `a.b` or `a['b']`, with the key as its second part
    Function,  ///< named by `text`
    Method,    ///< the same, with the receiver as its first part
    Not,
    And,
    Or,
    Choice,  ///< `a ? b : c`
    Equal,
    Less,
    In,
  };

  Kind kind = Kind::Unread;
  std::vector<Term> parts;
  std::string text;
  std::int64_t number = 0;
  std::shared_ptr<const re2::RE2> pattern;  ///< of `matches`
};

/// Text that is malformed, too long or too deep comes back as one `Unread` term.
Term parse(std::string_view expression);
/// A null device stands for any of the driver's.
Match evaluate(const Term& term, const Symbol& driver, const Device* device);

}  // namespace muster::cel
