#include "muster/codec/text.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/locale/utf.hpp>

namespace muster::codec {
namespace {

namespace utf = boost::locale::utf;
using Utf8 = utf::utf_traits<char>;

constexpr std::size_t kExcerptBytes = 100;

/// Puts `replacement(byte)` for each byte that is not part of a character that `keeps` accepts.
template <typename Keeps, typename Replacement>
std::string mend(std::string text, Keeps keeps, Replacement replacement) {
  std::string mended;
  const char* copied = text.data();
  const char* const end = text.data() + text.size();
  for (const char* at = copied; at != end;) {
    const char* next = at;
    if (keeps(Utf8::decode(next, end))) {
      at = next;
    } else {
      mended.append(copied, at).append(replacement(static_cast<unsigned char>(*at)));
      copied = ++at;
    }
  }
  if (copied == text.data()) {
    return text;
  }
  mended.append(copied, end);
  return mended;
}

bool is_printable(utf::code_point point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool line_break = point == 0x2028 || point == 0x2029;
  return utf::is_valid_codepoint(point) && !control && !line_break;
}

}  // namespace

std::string valid_utf8(std::string text) {
  return mend(
      std::move(text), [](utf::code_point point) { return utf::is_valid_codepoint(point); },
      [](unsigned char) { return "\xEF\xBF\xBD"; });
}

std::string_view cut(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && Utf8::is_trail(text[bytes])) {
    --bytes;
  }
  return text.substr(0, bytes);
}

std::string printable(std::string_view text) {
  return mend(std::string{text}, is_printable,
              [](unsigned char byte) { return fmt::format("\\x{:02x}", byte); });
}

std::string excerpt(std::string_view text) {
  return printable(cut(text, kExcerptBytes)) + (text.size() > kExcerptBytes ? "..." : "");
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

bool equal_in_any_case(std::string_view a, std::string_view b) { return boost::iequals(a, b); }

}  // namespace muster::codec
