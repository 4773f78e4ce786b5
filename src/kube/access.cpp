#include "muster/kube/access.hpp"

#include <fmt/format.h>

#include <boost/url/parse.hpp>
#include <sstream>

#include "muster/kube/config_error.hpp"

namespace muster::kube {
namespace {

namespace fs = std::filesystem;

bool present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

Access in_cluster(const std::string& host, const std::string& port, const fs::path& account) {
  const std::string literal = host.find(':') == std::string::npos ? host : "[" + host + "]";
  return {.server = parse_server("https://" + literal + ":" + port),
          .authority = {.file = account / "ca.crt"},
          .token = {.file = account / "token"}};
}

Access from_variable(const std::string& list) {
  std::vector<fs::path> files;
  std::istringstream entries{list};
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (present(entry)) {
      files.emplace_back(entry);
    }
  }
  if (files.empty()) {
    throw ConfigError{fmt::format(
        "$KUBECONFIG names no file that exists ({}); mend it, or give --kubeconfig", list)};
  }
  return load_kubeconfig(files);
}

}  // namespace

ServerAddress parse_server(const std::string& url) {
  const auto parsed = boost::urls::parse_uri(url);
  if (!parsed || parsed->scheme_id() != boost::urls::scheme::https ||
      parsed->encoded_host().empty()) {
    throw ConfigError{fmt::format("the server \"{}\" must be written https://HOST[:PORT]", url)};
  }
  std::string prefix{parsed->encoded_path()};
  prefix.erase(prefix.find_last_not_of('/') + 1);
  return {.url = url,
          .host = parsed->host_address(),
          .port = parsed->port().empty() ? "443" : std::string{parsed->port()},
          .authority = std::string{parsed->encoded_host_and_port()},
          .prefix = std::move(prefix)};
}

Access find_access(const fs::path& kubeconfig, const Environment& environment,
                   const fs::path& service_account) {
  if (!kubeconfig.empty()) {
    return load_kubeconfig({kubeconfig});
  }
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  const std::string port = environment("KUBERNETES_SERVICE_PORT");
  if (!host.empty() && !port.empty() && present(service_account / "token")) {
    return in_cluster(host, port, service_account);
  }
  if (const std::string list = environment("KUBECONFIG"); !list.empty()) {
    return from_variable(list);
  }
  const fs::path usual = fs::path{environment("HOME")} / ".kube" / "config";
  if (usual.is_absolute() && present(usual)) {
    return load_kubeconfig({usual});
  }
  throw ConfigError{
      "found no service account token, $KUBECONFIG or ~/.kube/config; give --kubeconfig FILE"};
}

}  // namespace muster::kube
