#include "muster/model/device_selector.hpp"

#include "device_scene.hpp"

namespace muster::testing {
namespace {

/// `$A` and `$C` stand for the device's attributes and its capacity.
Match match_h100(std::string text) {
  for (const auto& [mark, map] : {std::pair{"$A", "attributes"}, std::pair{"$C", "capacity"}}) {
    for (std::size_t at = 0; (at = text.find(mark)) != std::string::npos;) {
      text.replace(at, 2, std::string{"device."} + map + "['d']");
    }
  }
  Device device{.capacity = Rare{DeviceCapacities{{.name = Symbol{"memory"}, .value = units(80)}}}};
  set_label(device.attributes, "d/productName", "'NVIDIA H100'");
  set_label(device.attributes, "d/index", "3");
  set_label(device.attributes, "d/healthy", "true");
  set_label(device.attributes, "d/cuda", "v9.0.0");
  set_label(device.attributes, "d/list", "?");
  return DeviceSelector{text}.match(Symbol{"d"}, &device);
}

void check_each(Match expected, std::initializer_list<std::string> texts) {
  for (const std::string& text : texts) {
    CAPTURE(text);
    CHECK(match_h100(text) == expected);
  }
}

}  // namespace

TEST_CASE("a selector is true or false as in CEL") {
  for (const std::string text :
       {"device.driver == 'd' && $A.healthy", "$A.index != 2", "$A['index'] in [1, 3,]",
        "$A.index > 2 && $A.index >= 3 && $A.index <= 3 && $A.index < 4 && $A.index > -1",
        "$A.productName.lowerAscii().matches('^.*h100.*$')", R"($A.productName.matches('H\\d+'))",
        R"($A.productName.matches(r'H\d+'))", "$A.productName.startsWith(\"NV\")",
        "$C.memory.isGreaterThan(quantity('40'))", "$C.memory.compareTo(quantity('80000m')) == 0",
        "$C.memory == quantity('80')", "$A.cuda.isLessThan(semver('10.0.0'))",
        "'index' in $A && !('colour' in $A) && has($A.index) && !has($A.colour)",
        "false && false || true", "$A.index != '3'", "$A.healthy ? true : $A.colour",
        "$A.colour == 'red' || true", "f(1.5) || true"}) {
    check_each(Match::Yes, {text, "(" + text + ")\n"});
    check_each(Match::No, {"!(" + text + ")"});
  }
}

TEST_CASE("a selector fails where CEL gives an error") {
  check_each(Match::Fault, {"$A.colour == 'red'", "true && !($A.colour == 'red')", "$A.index < 'a'",
                            "$C.cores.isLessThan(quantity('1'))", "$A.index",
                            "$A.index.matches('3')", "device.attributes['other'].index == 3"});
}

TEST_CASE("what cannot be read of a selector is unknown") {
  check_each(Match::Unknown, {"",
                              "(true",
                              "true)",
                              "true &&",
                              "'a",
                              "$A.index + 1 == 4",
                              "$A.index == 3.0",
                              "$A.index == 0x3",
                              "$A.list == 1",
                              "$A.productName.size() > 1",
                              "true // remark",
                              "cel.bind(device, $A, device.healthy)",
                              "$A.?index.orValue(0) == 3",
                              "$A.productName.matches('(')",
                              "$A.productName == '\\x41'",
                              "'''a''' == 'a'",
                              "$A.cuda == semver('9.0.0-rc1')",
                              "f() && $A.colour",
                              std::string(100, '(') + "true" + std::string(100, ')'),
                              std::string(9'000, '!') + "true",
                              std::string(11'000, ' ') + "true"});
}

TEST_CASE_FIXTURE(Devices, "a selection is named by its tests, or else by its text") {
  add_node("n", 2);
  add(ClaimOf("a", 1).where(attribute_is("profile", "whole")),
      ClaimOf("b", 1).where(Symbol{"device.driver != 'x'"}));
  for (const std::string part : {"[gpu.nvidia.com/profile='whole']", "[device.driver != 'x']"}) {
    CHECK(node("n").allocatable[Symbol{devices(1).begin()->name.str() + part}] == 2 * kDevice);
  }
}

}  // namespace muster::testing
