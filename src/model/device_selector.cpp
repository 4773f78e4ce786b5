#include "muster/model/device_selector.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "cel/term.hpp"

namespace muster {
namespace {

using cel::Term;

/// The keys that lead from `device` to the term, joined by slashes.
std::optional<std::string> path_to(const Term& term) {
  if (term.kind == Term::Kind::Device) {
    return "";
  }
  const bool has_key = term.kind == Term::Kind::Member && term.parts[1].kind == Term::Kind::Text;
  const auto path = has_key ? path_to(term.parts[0]) : std::nullopt;
  return path ? std::optional{*path + "/" + term.parts[1].text} : std::nullopt;
}

std::optional<std::string> literal_in(const Term& term) {
  if (term.kind == Term::Kind::Boolean) {
    return term.number != 0 ? "true" : "false";
  }
  if (term.kind == Term::Kind::Integer) {
    return std::to_string(term.number);
  }
  return term.kind == Term::Kind::Text ? std::optional{"'" + term.text + "'"} : std::nullopt;
}

std::optional<Label> equality_of(const Term& subject, const Term& literal) {
  constexpr std::string_view kAttributes = "/attributes/";
  const std::string path = path_to(subject).value_or("");
  const auto value = literal_in(literal);
  if (!value || (path != "/driver" && !path.starts_with(kAttributes))) {
    return std::nullopt;
  }
  return Label{.key = Symbol{path.substr(path == "/driver" ? 1 : kAttributes.size())},
               .value = Symbol{*value}};
}

/// Returns whether they are all that the term says.
bool add_equalities(const Term& term, Labels& tests) {
  if (term.kind == Term::Kind::And) {
    bool is_all = true;
    for (const Term& part : term.parts) {
      is_all &= add_equalities(part, tests);
    }
    return is_all;
  }
  if (term.kind != Term::Kind::Equal) {
    return false;
  }
  std::optional<Label> test = equality_of(term.parts[0], term.parts[1]);
  test = test ? test : equality_of(term.parts[1], term.parts[0]);
  if (test) {
    tests.push_back(*test);
  }
  return test.has_value();
}

}  // namespace

DeviceSelector::DeviceSelector(std::string_view expression)
    : root_(std::make_shared<const Term>(cel::parse(expression))),
      is_only_equalities_(add_equalities(*root_, equalities_)) {
  std::ranges::sort(equalities_);
}

Match DeviceSelector::match(const Symbol& driver, const Device* device) const {
  return cel::evaluate(*root_, driver, device);
}

Match match_all(std::span<const DeviceSelector> selectors, const Symbol& driver,
                const Device* device) {
  Match all = Match::Yes;
  for (const DeviceSelector& selector : selectors) {
    const Match match = selector.match(driver, device);
    if (!may_match(match)) {
      return match;
    }
    all = match == Match::Unknown ? match : all;
  }
  return all;
}

}  // namespace muster
