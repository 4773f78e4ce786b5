#include "muster/model/device_selector.hpp"

#include <algorithm>
#include <charconv>
#include <string>

namespace muster {
namespace {

constexpr std::size_t kMostTests = 64;
constexpr std::string_view kCelBlanks = " \t\r\n";
constexpr std::string_view kWordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/// Each method takes its piece off the front of the text.
class SelectorReader {
 public:
  explicit SelectorReader(std::string_view text) : rest_(text) {}

  std::optional<Labels> read() {
    Labels tests;
    std::size_t open = 0;
    // Parentheses change nothing where the only operator is &&, so they need only balance.
    do {
      while (take("(")) {
        ++open;
      }
      const std::optional<Label> next = test();
      if (!next || tests.size() == kMostTests) {
        return std::nullopt;
      }
      tests.push_back(*next);
      while (open > 0 && take(")")) {
        --open;
      }
    } while (take("&&"));
    skip_blanks();
    std::ranges::sort(tests);
    return open == 0 && rest_.empty() ? std::optional{std::move(tests)} : std::nullopt;
  }

 private:
  void skip_blanks() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(kCelBlanks), rest_.size()));
  }

  bool take(std::string_view token) {
    skip_blanks();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  std::string_view word() {
    skip_blanks();
    const std::string_view found = rest_.substr(0, rest_.find_first_not_of(kWordLetters));
    rest_.remove_prefix(found.size());
    return found;
  }

  /// A string with an escape is not read.
  std::optional<std::string_view> quoted() {
    skip_blanks();
    const std::size_t end = rest_.starts_with('\'') || rest_.starts_with('"')
                                ? rest_.find(rest_.front(), 1)
                                : std::string_view::npos;
    if (end == std::string_view::npos ||
        rest_.substr(0, end).find('\\') != std::string_view::npos) {
      return std::nullopt;
    }
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::optional<std::string_view> member() {
    if (take(".")) {
      const std::string_view name = word();
      return name.empty() ? std::nullopt : std::optional{name};
    }
    const auto name = take("[") ? quoted() : std::nullopt;
    return name && take("]") ? name : std::nullopt;
  }

  std::optional<Symbol> key() {
    const auto field = word() == "device" ? member() : std::nullopt;
    if (field == kDriverKey) {
      return Symbol{kDriverKey};
    }
    const auto domain = field == "attributes" ? member() : std::nullopt;
    const auto name = domain ? member() : std::nullopt;
    return name ? std::optional{Symbol{std::string{*domain}.append("/").append(*name)}}
                : std::nullopt;
  }

  std::optional<Symbol> literal() {
    if (const auto text = quoted()) {
      return Symbol{std::string{"'"}.append(*text).append("'")};
    }
    const std::string_view before = rest_;
    std::string text = take("-") ? "-" : "";
    text += word();
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc{} && end == text.data() + text.size()) {
      return Symbol{std::to_string(number)};
    }
    if (text == "true" || text == "false") {
      return Symbol{text};
    }
    rest_ = before;
    return std::nullopt;
  }

  std::optional<Label> test() {
    const std::optional<Symbol> left = literal();
    const std::optional<Symbol> name = !left || take("==") ? key() : std::nullopt;
    const std::optional<Symbol> value = left || !take("==") ? left : literal();
    return name && value ? std::optional{Label{.key = *name, .value = *value}} : std::nullopt;
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Labels> read_device_selector(std::string_view expression) {
  return SelectorReader{expression}.read();
}

}  // namespace muster
