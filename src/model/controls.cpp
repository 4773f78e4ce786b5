#include "muster/model/controls.hpp"

#include <charconv>

namespace muster {

std::optional<std::int32_t> read_priority(const Symbol& text) {
  constexpr std::int32_t kHighest = 999'999'999;
  const std::string_view digits = text.view();
  std::int32_t priority = 0;
  const auto [stop, error] = std::from_chars(digits.begin(), digits.end(), priority);
  return error == std::errc{} && stop == digits.end() && priority <= kHighest
             ? std::optional{priority}
             : std::nullopt;
}

}  // namespace muster
