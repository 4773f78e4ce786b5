#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace muster::codec {

/// Each byte that is not part of a UTF-8 character becomes U+FFFD.
std::string valid_utf8(std::string text);
/// At most `bytes` of it, ending between two characters.
std::string_view cut(std::string_view text, std::size_t bytes);
/// One line that cannot steer a terminal: each byte of a control character, a line break or broken
/// UTF-8 is written `\xNN`.
std::string printable(std::string_view text);
/// The printable start of a user's text, for a message.
std::string excerpt(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

bool equal_in_any_case(std::string_view a, std::string_view b);

}  // namespace muster::codec
