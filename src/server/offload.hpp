#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <variant>

#include "muster/codec/error.hpp"
#include "muster/kube/log.hpp"
#include "muster/server/exchange.hpp"
#include "muster/server/loop.hpp"

namespace muster::server {

using ExchangePtr = std::shared_ptr<Exchange>;

/// The result of decoding or encoding, or the answer that its failure calls for.
template <typename Work>
auto attempt(Work& work) -> std::variant<std::invoke_result_t<Work&>, Response> {
  // By index, since the result may be a Response too.
  using Outcome = std::variant<std::invoke_result_t<Work&>, Response>;
  try {
    return Outcome{std::in_place_index<0>, work()};
  } catch (const codec::DecodeError& error) {
    return Outcome{std::in_place_index<1>, error_response(400, error.what())};
  } catch (const std::exception& error) {
    log::error("a request failed: {}", error.what());
    return Outcome{std::in_place_index<1>, error_response(500, error.what())};
  }
}

/// Runs `work` on `worker`, or at once if there is none, and then `then(result)` on the loop.
/// If `work` throws, the exchange is answered instead. `work` must not own the exchange.
template <typename Work, typename Then>
void run_step(Loop& loop, std::optional<Loop::Worker> worker, const ExchangePtr& exchange,
              Work work, Then then) {
  using Outcome = decltype(attempt(work));
  auto finish = [exchange, then = std::move(then)](Outcome& outcome) {
    if (outcome.index() == 0) {
      then(std::move(std::get<0>(outcome)));
    } else {
      exchange->respond(std::move(std::get<1>(outcome)));
    }
  };
  if (!worker) {
    Outcome outcome = attempt(work);
    finish(outcome);
    return;
  }
  auto outcome = std::make_shared<Outcome>();
  loop.offload(
      *worker, [outcome, work = std::move(work)]() mutable { *outcome = attempt(work); },
      [outcome, finish = std::move(finish)] { finish(*outcome); });
}

}  // namespace muster::server
