#include "muster/codec/selectors.hpp"

#include <algorithm>

#include "harness.hpp"

void muster::fuzzing::fuzz(std::string_view input) {
  for (const Requirement& term :
       decoded([&] { return codec::parse_label_selector(input); }).value_or(Selector{})) {
    require(!term.key.empty() && std::ranges::is_sorted(term.values),
            "a term has a key, and its values are in order");
  }
  for (const Requirement& term :
       decoded([&] { return codec::parse_field_selector(input); }).value_or(Selector{})) {
    require(term.values.size() == 1, "a field is compared with one value");
  }
}
