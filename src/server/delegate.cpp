#include "delegate.hpp"

#include <algorithm>
#include <utility>

#include "muster/kube/log.hpp"

namespace muster::server {
namespace {

constexpr Duration kBetweenProxyReadings = std::chrono::seconds{30};
constexpr Duration kAfterFailedReading = std::chrono::seconds{2};
/// So a right that is taken away lasts this much longer, but only in Muster's own check.
constexpr Duration kRulingLasts = std::chrono::seconds{10};
constexpr std::size_t kMostRulings = 1024;

/// Says each trouble once, and not at every try.
void log_trouble(std::string& last, const std::string& trouble) {
  if (std::exchange(last, trouble) != trouble && !trouble.empty()) {
    log::warning("the views cannot be served: {}", trouble);
  }
}

}  // namespace

void Delegate::follow_front_proxy() {
  struct Reading {
    codec::FrontProxy proxy;
    std::string trouble;
  };
  const auto reading = std::make_shared<Reading>();
  const auto read = [this, reading] {
    try {
      reading->proxy = kube::read_front_proxy(connection_);
      if (reading->proxy.authority.empty()) {
        reading->trouble = "the API server has no --requestheader-client-ca-file";
      }
    } catch (const std::exception& error) {
      reading->trouble = fmt::format("reading the front proxy's settings: {}", error.what());
    }
  };
  loop_.offload(Loop::Worker::Reviews, read, [this, reading] {
    log_trouble(proxy_trouble_, reading->trouble);
    const bool read_well = reading->trouble.empty();
    // The reports' worker is the one that reloads the certificates.
    const auto trust = [this, reading, read_well] {
      if (read_well) {
        certificates_.trust_front_proxy(reading->proxy);
      }
    };
    loop_.offload(Loop::Worker::Reports, trust, [this, read_well] {
      settled_ = true;
      loop_.post_after(read_well ? kBetweenProxyReadings : kAfterFailedReading,
                       [this] { follow_front_proxy(); });
    });
  });
}

void Delegate::review(const codec::User& user, const std::vector<codec::Permission>& permissions,
                      const std::function<void(const Rulings&)>& then) {
  struct Reviews {
    std::vector<std::string> texts;
    std::vector<bool> allowed;
    std::vector<std::size_t> unknown;
    std::string trouble;
  };
  const auto reviews = std::make_shared<Reviews>();
  for (const codec::Permission& permission : permissions) {
    const auto known =
        rulings_.find(reviews->texts.emplace_back(codec::encode_access_review(user, permission)));
    const bool fresh = known != rulings_.end() && Loop::Clock::now() < known->second.until;
    if (!fresh) {
      reviews->unknown.push_back(reviews->allowed.size());
    }
    reviews->allowed.push_back(fresh && known->second.allowed);
  }
  if (reviews->unknown.empty()) {
    then(reviews->allowed);
    return;
  }
  const auto ask = [this, reviews] {
    try {
      for (const std::size_t i : reviews->unknown) {
        reviews->allowed[i] = kube::review_access(connection_, reviews->texts[i]);
      }
    } catch (const std::exception& error) {
      reviews->trouble = fmt::format("a SubjectAccessReview failed: {}", error.what());
    }
  };
  loop_.offload(Loop::Worker::Reviews, ask, [this, reviews, then] {
    log_trouble(review_trouble_, reviews->trouble);
    if (!reviews->trouble.empty()) {
      then(std::nullopt);
      return;
    }
    if (rulings_.size() >= kMostRulings) {
      rulings_.clear();
    }
    for (const std::size_t i : reviews->unknown) {
      rulings_[reviews->texts[i]] = {.allowed = reviews->allowed[i],
                                     .until = Loop::Clock::now() + kRulingLasts};
    }
    then(reviews->allowed);
  });
}

}  // namespace muster::server
