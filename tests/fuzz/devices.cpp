#include <algorithm>

#include "harness.hpp"
#include "muster/model/device_selector.hpp"

void muster::fuzzing::fuzz(std::string_view input) {
  const std::optional<Labels> tests = read_device_selector(input);
  if (!tests) {
    return;
  }
  require(!tests->empty() && std::ranges::is_sorted(*tests), "a selector has its tests in order");
  const std::string text{input};
  require(read_device_selector("(" + text + ")") == tests, "parentheses change nothing");
  require(!read_device_selector(text + " || true") && !read_device_selector("!(" + text + ")"),
          "no other operator is passed over");
}
