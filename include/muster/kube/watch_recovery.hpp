#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>

#include "muster/model/kinds.hpp"
#include "muster/model/time.hpp"

namespace muster::kube {

/// Decides the next call that keeps one collection current. It does no I/O.
///
///     List --last page--> Watch --routine end--> Watch
///      ^                    |--410, too large--> List
///      |                    '--other failure---> Probe --> Watch
///      '------------- the server went back in time --'
///
/// The probe exists because a watch from a version that the server has not reached, as after a
/// restore of etcd, succeeds and stays silent.
class WatchRecovery {
 public:
  enum class Call : std::uint8_t { List, Probe, Watch };

  struct Failure {
    int status = 0;  ///< of the answer or of an ERROR event; 0 if there was none
    std::string message;
    std::optional<Duration> retry_after;
  };

  static constexpr Duration kFirstBackOff{200};
  static constexpr Duration kLongestBackOff{4'000};
  static constexpr Duration kLongestRetryAfter{60'000};
  static constexpr Duration kMissingPoll{2'000};

  WatchRecovery(Served served, std::uint32_t seed) : served_(served), random_(seed) {}

  [[nodiscard]] Call call() const { return call_; }
  /// How long to wait before `call`.
  [[nodiscard]] Duration delay() const { return delay_; }
  /// Empty for a list's first page.
  [[nodiscard]] const std::string& continue_token() const { return continue_token_; }
  [[nodiscard]] const std::string& resource_version() const { return resource_version_; }
  /// Nothing says that the cache lags.
  [[nodiscard]] bool live() const { return live_; }
  /// The API server does not have the resource.
  [[nodiscard]] bool missing() const { return missing_; }

  void listed(std::string continue_token, std::string resource_version);
  void probed(std::string_view server_version);
  void opened() { live_ = true; }
  /// An event or a bookmark.
  void saw(std::string resource_version);
  /// With no failure, the server ended the watch.
  void closed(Duration lasted, const std::optional<Failure>& failure);
  void failed(const Failure& failure);

 private:
  void list_again();
  void back_off();

  Served served_;
  std::minstd_rand random_;
  Call call_ = Call::List;
  Duration delay_{};
  Duration next_back_off_ = kFirstBackOff;
  std::string continue_token_;
  std::string resource_version_;
  bool live_ = false;
  bool missing_ = false;
  bool was_listed_ = false;
};

}  // namespace muster::kube
