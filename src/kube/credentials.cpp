#include "muster/kube/credentials.hpp"

#include <algorithm>

#include "muster/kube/files.hpp"
#include "muster/kube/log.hpp"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;

constexpr auto kFileLifetime = 30s;
constexpr auto kPluginTimeLimit = 30s;
/// Keeps a burst of 401s, or a credential that arrives expired, from running a plugin each time.
constexpr auto kPluginPause = 1s;
constexpr auto kRenewalMargin = 10s;
constexpr auto kLongestPluginCache = 24h;
/// Beast holds no header above 64 KiB.
constexpr std::size_t kLongestToken = 65'000;

std::string content(const Material& material, std::string_view role) {
  return material.file.empty() ? material.text : read_file(material.file, role);
}

/// The token goes into a header, so it must be one printable word.
std::string checked_token(std::string token) {
  constexpr std::string_view kBlanks = " \t\r\n";
  token.erase(token.find_last_not_of(kBlanks) + 1);
  token.erase(0, token.find_first_not_of(kBlanks));
  if (std::ranges::any_of(token, [](char c) { return c <= ' ' || c > '~'; })) {
    throw ConfigError{"the token holds a blank or a character that is not ASCII; copy it again"};
  }
  if (token.size() > kLongestToken) {
    throw ConfigError{fmt::format("the token is over {} bytes; copy it again", kLongestToken)};
  }
  return token;
}

}  // namespace

Credentials::Credentials(Access access) : access_(std::move(access)) { load({}); }

std::shared_ptr<const Identity> Credentials::current(const std::stop_token& stop) {
  // While one thread renews, the others carry on with the old identity.
  const std::unique_lock renewing{renewal_mutex_, std::try_to_lock};
  if (renewing && (Clock::now() >= files_due_ || (access_.exec && Clock::now() >= plugin_due_))) {
    renew(stop);
  }
  return latest();
}

bool Credentials::replace(const Identity& refused, const std::stop_token& stop) {
  const std::scoped_lock renewing{renewal_mutex_};
  if (*latest() == refused) {
    plugin_due_ = plugin_allowed_;
    renew(stop);
  }
  return *latest() != refused;
}

void Credentials::load(const std::stop_token& stop) {
  files_due_ = Clock::now() + kFileLifetime;
  Identity fresh{.token = checked_token(content(access_.token, "token file")),
                 .tls = {.authority = content(access_.authority, "certificate-authority"),
                         .certificate = content(access_.certificate, "client-certificate"),
                         .key = content(access_.key, "client-key")}};
  if (fresh.token.empty() && !access_.token.file.empty()) {
    throw ConfigError{"token file " + access_.token.file.string() + " is empty; put a token in it"};
  }
  if (access_.exec) {
    if (Clock::now() >= plugin_due_) {
      issued_ = decode_exec_credential(run_plugin(
          *access_.exec, encode_exec_info(access_, fresh.tls.authority), kPluginTimeLimit, stop));
      const auto wall = std::chrono::floor<Duration>(std::chrono::system_clock::now());
      const Duration left = issued_.expires.value_or(kNever) - wall - kRenewalMargin;
      plugin_allowed_ = Clock::now() + kPluginPause;
      plugin_due_ = Clock::now() + std::clamp<Duration>(left, kPluginPause, kLongestPluginCache);
    }
    fresh.token = checked_token(issued_.token);
    fresh.tls.certificate = issued_.certificate;
    fresh.tls.key = issued_.key;
  }
  const std::scoped_lock lock{identity_mutex_};
  identity_ = std::make_shared<const Identity>(std::move(fresh));
}

void Credentials::renew(const std::stop_token& stop) {
  try {
    load(stop);
  } catch (const ConfigError& error) {
    log::warning("keeping the old credentials: {}", error.what());
    plugin_allowed_ = Clock::now() + kPluginPause;
    plugin_due_ = plugin_allowed_;
  }
}

std::shared_ptr<const Identity> Credentials::latest() {
  const std::scoped_lock lock{identity_mutex_};
  return identity_;
}

}  // namespace muster::kube
