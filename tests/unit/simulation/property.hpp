#pragma once

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <sstream>
#include <string>

#include "dice.hpp"

namespace muster::testing {

/// Checks a property on `cases` worlds from a fixed seed. RC_PARAMS="seed=N max_success=N" in the
/// environment runs others, and more. WORLD=N runs only the world that a failure named.
template <typename Property>
void for_all_worlds(int cases, Property property) {
  if (const char* only = std::getenv("WORLD")) {
    Dice dice{std::stoull(only)};
    property(dice);
    return;
  }
  rc::detail::TestParams params = rc::detail::configuration().testParams;
  if (std::getenv("RC_PARAMS") == nullptr) {
    params.seed = 20'261'225;
    params.maxSuccess = cases;
  }
  const auto world = [&] {
    Dice dice{
        *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()))};
    property(dice);
  };
  const auto result = rc::detail::checkTestable(world, rc::detail::TestMetadata{}, params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  INFO(message.str());
  CHECK(result.template is<rc::detail::SuccessResult>());
}

}  // namespace muster::testing
