#include "muster/model/quantity.hpp"

#include <vector>

#include "support.hpp"

namespace muster {
namespace {

constexpr Amount kUnit = 1'000'000'000;
constexpr Amount kLargest = 9'223'372'036'854'775'807;

std::string rounded(const char* resource, const char* text, Rounding rounding = Rounding::Up) {
  const Symbol name{resource};
  return format_amount(name, to_amount(name, parse_quantity(text).value(), rounding));
}

TEST_CASE("a quantity is exact to a billionth, rounds away from zero, and is capped") {
  const std::vector<std::pair<std::string, Amount>> rows{
      {"0", 0},
      {"1", kUnit},
      {"+1.", kUnit},
      {".5", kUnit / 2},
      {"-1.5", -3 * kUnit / 2},
      {" 007\n", 7 * kUnit},
      {"5n", 5},
      {"5u", 5'000},
      {"100m", kUnit / 10},
      {"2k", 2'000 * kUnit},
      {"1M", 1'000'000 * kUnit},
      {"1G", kUnit * kUnit},
      {"1T", 1'000 * kUnit * kUnit},
      {"1P", 1'000'000 * kUnit * kUnit},
      {"1E", kUnit * kUnit * kUnit},
      {"1E3", 1'000 * kUnit},
      {"12e-3", 12'000'000},
      {"1e+2", 100 * kUnit},
      {"1Ki", 1'024 * kUnit},
      {"1.5Mi", 1'572'864 * kUnit},
      {"0.1Gi", 107'374'182'400'000'000},
      {"1Ti", kUnit << 40},
      {"1Pi", kUnit << 50},
      {"7Ei", (7 * kUnit) << 60},
      {"0.1n", 1},
      {"-0.1n", -1},
      {"1.0000000000000000000000000000000000000000001", kUnit + 1},
      {"0.0000000000009765625Ki", 1},
      {"0.0000000000009765626Ki", 2},
      {"1e-99999999999999999999", 1},
      {"0e99999999999999999999", 0},
      {"1e99999999999999999999", kLargest * kUnit},
      {"8Ei", kLargest * kUnit},
      {"-" + std::string(100, '9'), -kLargest * kUnit},
  };
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK((parse_quantity(row.first) == Quantity{row.second}));
  }
}

TEST_CASE("text outside the grammar is no quantity") {
  for (const std::string_view text : {"", " ", ".", "-", "+-1", "Gi", "lots", "1K", "1ki", "1GB",
                                      "1 Gi", "1e", "1e1.5", "1e3m", "1.2.3", "1,5", "0x10"}) {
    CAPTURE(text);
    CHECK_FALSE(parse_quantity(text));
  }
}

TEST_CASE("cpu and the limits of devices round to thousandths, and the rest to whole units") {
  CHECK(rounded("cpu", "0.1m") == "1m");
  CHECK(rounded("cpu", "1999999u", Rounding::Down) == "1999m");
  CHECK(rounded("memory", "107374182400m") == "107374183");
  CHECK(rounded("nvidia.com/gpu", "1.5") == "2");
  CHECK(rounded("nvidia.com/gpu", "1.5", Rounding::Down) == "1500m");
  CHECK(rounded("nvidia.com/gpu", "-0.0015", Rounding::Down) == "-2m");
  CHECK(rounded("cpu", "1E") == "9223372036854775807m");
}

TEST_CASE("an amount is shown as users write it") {
  CHECK(rounded("cpu", "4000m") == "4");
  CHECK(rounded("cpu", "-0.5") == "-500m");
  CHECK(rounded("memory", "16384Mi") == "16Gi");
  CHECK(rounded("memory", "2000M") == "2G");
  CHECK(rounded("memory", "0") == "0");
  CHECK(rounded("hugepages-2Mi", "1.5Gi") == "1536Mi");
  CHECK(rounded("nvidia.com/gpu", "1024") == "1024");
  CHECK(format_resources({{Symbol{"memory"}, 1024}, {cpu_resource(), 4000}}) == "cpu=4,memory=1Ki");
}

}  // namespace
}  // namespace muster
