#include "muster/codec/selectors.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "muster/codec/error.hpp"
#include "muster/codec/text.hpp"

namespace muster::codec {
namespace {

/// Each is tested on every item of a list.
constexpr std::size_t kMostSelectorTerms = 32;

class SelectorReader {
 public:
  SelectorReader(std::string_view parameter, std::string_view text)
      : parameter_(parameter), whole_(text), rest_(text) {}

  template <typename Read>
  Selector terms(Read read) {
    Selector selector;
    for (bool more = !at_end(); more; more = take(",")) {
      expect(selector.size() < kMostSelectorTerms, "it has more than 32 terms");
      selector.push_back((this->*read)());
    }
    expect(at_end(), "a comma is missing");
    return selector;
  }

  Requirement label_term() {
    if (take("!")) {
      return {.key = key(), .op = Operator::DoesNotExist};
    }
    Requirement term{.key = key(), .op = Operator::Exists};
    constexpr auto kSigns =
        std::to_array<std::pair<std::string_view, Operator>>({{"==", Operator::In},
                                                              {"=", Operator::In},
                                                              {"!=", Operator::NotIn},
                                                              {">", Operator::Gt},
                                                              {"<", Operator::Lt}});
    for (const auto& [sign, op] : kSigns) {
      if (take(sign)) {
        return {.key = term.key, .op = op, .values = {word()}};
      }
    }
    if (const Symbol verb = word(); !verb.empty()) {
      expect(verb.view() == "in" || verb.view() == "notin", "an operator is missing");
      term.op = verb.view() == "in" ? Operator::In : Operator::NotIn;
      term.values = value_set();
    }
    return term;
  }

  Requirement field_term() {
    Requirement term{.key = key()};
    term.op = take("!=") ? Operator::NotIn : Operator::In;
    expect(term.op == Operator::NotIn || take("==") || take("="), "= or != is missing");
    std::string value;
    for (; !rest_.empty() && rest_.front() != ','; rest_.remove_prefix(1)) {
      rest_.remove_prefix(rest_.front() == '\\' && rest_.size() > 1 ? 1 : 0);
      value += rest_.front();
    }
    term.values = {Symbol{value}};
    return term;
  }

 private:
  void expect(bool holds, std::string_view otherwise) const {
    if (!holds) {
      throw DecodeError{std::string{parameter_} + " \"" + excerpt(whole_) +
                        "\": " + std::string{otherwise}};
    }
  }

  bool at_end() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t")));
    return rest_.empty();
  }

  bool take(std::string_view sign) {
    const bool there = !at_end() && rest_.starts_with(sign);
    rest_.remove_prefix(there ? sign.size() : 0);
    return there;
  }

  Symbol word() {
    const std::string_view found =
        at_end() ? std::string_view{} : rest_.substr(0, rest_.find_first_of(" \t,=!<>()"));
    rest_.remove_prefix(found.size());
    return Symbol{found};
  }

  Symbol key() {
    Symbol found = word();
    expect(!found.empty(), "a key is missing");
    return found;
  }

  std::vector<Symbol> value_set() {
    expect(take("("), "( is missing");
    std::vector<Symbol> values{word()};
    while (take(",")) {
      values.push_back(word());
    }
    expect(take(")"), ") is missing");
    std::ranges::sort(values);
    return values;
  }

  std::string_view parameter_;
  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Selector parse_label_selector(std::string_view text) {
  return SelectorReader{"labelSelector", text}.terms(&SelectorReader::label_term);
}

Selector parse_field_selector(std::string_view text) {
  return SelectorReader{"fieldSelector", text}.terms(&SelectorReader::field_term);
}

}  // namespace muster::codec
