#include "muster/kube/watch_recovery.hpp"

#include <algorithm>
#include <charconv>

namespace muster::kube {
namespace {

/// A watch that ends sooner has not shown that the server is well.
constexpr Duration kHealthyWatch{1'000};

std::optional<std::uint64_t> as_number(std::string_view version) {
  std::uint64_t number = 0;
  const auto [stop, error] = std::from_chars(version.begin(), version.end(), number);
  return error == std::errc{} && stop == version.end() ? std::optional{number} : std::nullopt;
}

bool version_is_unusable(const WatchRecovery::Failure& failure) {
  return failure.status == 410 || failure.status == 404 || failure.status == 400 ||
         failure.message.find("oo large resource version") != std::string::npos;
}

}  // namespace

void WatchRecovery::listed(std::string continue_token, std::string resource_version) {
  continue_token_ = std::move(continue_token);
  resource_version_ = std::move(resource_version);
  missing_ = false;
  was_listed_ |= continue_token_.empty();
  // A list alone does not make it live: a server that has just started may refuse the watch.
  live_ = live_ && continue_token_.empty();
  call_ = continue_token_.empty() ? Call::Watch : Call::List;
  delay_ = {};
}

void WatchRecovery::probed(std::string_view server_version) {
  const auto theirs = as_number(server_version);
  const auto ours = as_number(resource_version_);
  delay_ = {};
  if (theirs && ours && *theirs >= *ours) {
    call_ = Call::Watch;
  } else {
    list_again();
  }
}

void WatchRecovery::saw(std::string resource_version) {
  if (!resource_version.empty()) {
    resource_version_ = std::move(resource_version);
  }
}

void WatchRecovery::closed(Duration lasted, const std::optional<Failure>& failure) {
  const bool was_healthy = live_ && lasted >= kHealthyWatch;
  if (was_healthy) {
    next_back_off_ = kFirstBackOff;
  }
  delay_ = {};
  if (failure || !was_healthy) {
    failed(failure.value_or(Failure{}));
  }
}

void WatchRecovery::failed(const Failure& failure) {
  const bool may_be_absent =
      served_ == Served::IfInstalled || (served_ == Served::IfEnabled && !was_listed_);
  if (may_be_absent && failure.status == 404 && call_ == Call::List) {
    list_again();
    missing_ = true;
    live_ = true;
    next_back_off_ = kFirstBackOff;
    delay_ = kMissingPoll;
    return;
  }
  live_ = false;
  if (version_is_unusable(failure)) {
    list_again();
  } else if (call_ == Call::Watch) {
    call_ = Call::Probe;
  }
  back_off();
  delay_ = std::max(delay_, std::min(failure.retry_after.value_or(Duration{}), kLongestRetryAfter));
}

void WatchRecovery::list_again() {
  call_ = Call::List;
  continue_token_.clear();
}

void WatchRecovery::back_off() {
  const Duration::rep longest = next_back_off_.count();
  delay_ = Duration{std::uniform_int_distribution<Duration::rep>{longest / 2, longest}(random_)};
  next_back_off_ = std::min(next_back_off_ * 2, kLongestBackOff);
}

}  // namespace muster::kube
