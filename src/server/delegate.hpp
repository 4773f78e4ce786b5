#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "muster/kube/delegation.hpp"
#include "muster/server/certificates.hpp"
#include "muster/server/loop.hpp"

namespace muster::server {

/// Leaves it to the API server to say who its front proxy is, and what a user may read.
class Delegate {
 public:
  /// One for each permission. Absent if the API server did not answer.
  using Rulings = std::optional<std::vector<bool>>;

  Delegate(Loop& loop, kube::ApiServer& server, Certificates& certificates,
           const std::stop_token& stop)
      : loop_(loop), certificates_(certificates), connection_(server, stop) {}

  /// Reads the front proxy's settings now, and again from time to time.
  void follow_front_proxy();
  /// The first reading has ended, well or badly.
  [[nodiscard]] bool settled() const { return settled_; }

  /// `then` runs on the loop, perhaps at once.
  void review(const codec::User& user, const std::vector<codec::Permission>& permissions,
              const std::function<void(const Rulings&)>& then);

 private:
  struct Ruling {
    bool allowed = false;
    Loop::Clock::time_point until;
  };

  Loop& loop_;
  Certificates& certificates_;
  kube::ApiConnection connection_;                   ///< for the worker alone
  std::unordered_map<std::string, Ruling> rulings_;  ///< by the review's text
  bool settled_ = false;
  std::string proxy_trouble_;
  std::string review_trouble_;
};

}  // namespace muster::server
