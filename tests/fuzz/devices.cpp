#include <algorithm>

#include "harness.hpp"
#include "muster/model/device_selector.hpp"

namespace muster::fuzzing {
namespace {

Device some_gpu() {
  Device device{.capacity = Rare{DeviceCapacities{
                    {.name = Symbol{"memory"}, .value = parse_quantity("80Gi").value()}}}};
  for (const auto& [name, value] : {std::pair{"cuda", "v9.0.0"},
                                    {"id", "0"},
                                    {"list", "?"},
                                    {"ok", "true"},
                                    {"productName", "'NVIDIA H100'"},
                                    {"type", "'gpu'"}}) {
    device.attributes.push_back({.key = Symbol{std::string{"d/"} + name}, .value = Symbol{value}});
  }
  return device;
}

}  // namespace

void fuzz(std::string_view input) {
  static const Symbol driver{"d"};
  static const Device device = some_gpu();
  const DeviceSelector selector{input};
  const Match match = selector.match(driver, &device);
  const Match for_any = selector.match(driver, nullptr);
  require(for_any == Match::Unknown || for_any == match,
          "what is known of all a driver's devices is true of each");
  require(std::ranges::is_sorted(selector.equalities()), "a selector has its tests in order");
  if (match == Match::Unknown) {
    return;
  }
  // More text can take it past a limit, and then it is unknown.
  const auto is = [&](const std::string& text, Match expected) {
    const Match found = DeviceSelector{text}.match(driver, &device);
    return found == expected || found == Match::Unknown;
  };
  const std::string text = "(" + std::string{input} + ")";
  const Match opposite = match == Match::Fault ? match
                         : match == Match::Yes ? Match::No
                                               : Match::Yes;
  require(is(text, match), "parentheses change nothing");
  require(is("!" + text, opposite), "! gives the opposite");
  require(is(text + " || true", Match::Yes) && is(text + " && false", Match::No),
          "a deciding operand outweighs any other");
}

}  // namespace muster::fuzzing
