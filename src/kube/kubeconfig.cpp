#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "muster/codec/base64.hpp"
#include "muster/codec/yaml_text.hpp"
#include "muster/kube/access.hpp"
#include "muster/kube/files.hpp"

namespace muster::kube {
namespace {

namespace fs = std::filesystem;
namespace json = boost::json;

constexpr int kMaxExtensionDepth = 16;

/// A YAML mapping that knows where it came from, for errors and relative paths.
class Section {
 public:
  Section(const YAML::Node& node, fs::path file, std::string place)
      : node_(node), file_(std::move(file)), place_(std::move(place)) {
    if (!node_.IsMap() && !node_.IsNull()) {
      fail("expected keys and values");
    }
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw ConfigError{fmt::format("kubeconfig {}: {}{}", file_.string(), place_, problem)};
  }

  [[nodiscard]] bool empty() const { return node_.size() == 0; }

  /// Null if absent. A key may come from a merged anchor (`<<: *common`).
  [[nodiscard]] YAML::Node at(const std::string& key) const {
    if (node_[key]) {
      return node_[key];
    }
    const YAML::Node merged = node_["<<"];
    return merged && merged.IsMap() && merged[key] ? merged[key] : YAML::Node{};
  }

  [[nodiscard]] Section section(const std::string& key) const { return child(at(key), key); }
  [[nodiscard]] std::string text(const std::string& key) const { return scalar(at(key), key); }

  [[nodiscard]] bool flag(const std::string& key) const {
    bool value = false;
    if (!at(key).IsNull() && !YAML::convert<bool>::decode(at(key), value)) {
      fail(key + " must be true or false");
    }
    return value;
  }

  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const {
    std::vector<std::string> values;
    for (const YAML::Node& item : list(key)) {
      values.push_back(scalar(item, key));
    }
    return values;
  }

  [[nodiscard]] std::vector<Section> sections(const std::string& key) const {
    std::vector<Section> values;
    for (const YAML::Node& item : list(key)) {
      values.push_back(child(item, fmt::format("{}[{}]", key, values.size())));
    }
    return values;
  }

  [[nodiscard]] fs::path path(const std::string& key) const {
    const std::string name = text(key);
    return name.empty() ? fs::path{} : fs::absolute(file_).parent_path() / name;
  }

  /// From `KEY-data`, else the file that `KEY` names.
  [[nodiscard]] Material pem(const std::string& key) const {
    const std::string encoded = text(key + "-data");
    if (encoded.empty()) {
      return {.file = path(key)};
    }
    std::string bytes = codec::decode_base64(encoded);
    if (bytes.empty()) {
      fail(key + "-data must be base64");
    }
    return {.text = std::move(bytes)};
  }

 private:
  [[nodiscard]] Section child(const YAML::Node& node, const std::string& name) const {
    return {node, file_, place_ + name + ": "};
  }

  [[nodiscard]] std::string scalar(const YAML::Node& node, const std::string& key) const {
    if (!node.IsNull() && !node.IsScalar()) {
      fail(key + " must be text");
    }
    return node.Scalar();
  }

  [[nodiscard]] YAML::Node list(const std::string& key) const {
    const YAML::Node node = at(key);
    if (!node.IsNull() && !node.IsSequence()) {
      fail(key + " must be a list");
    }
    return node;
  }

  const YAML::Node node_;
  fs::path file_;
  std::string place_;
};

Section load_document(const fs::path& file) {
  const std::string text = codec::with_line_feeds(read_file(file, "kubeconfig"));
  try {
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) {
        return {document, file, ""};
      }
    }
    return {YAML::Node{}, file, ""};
  } catch (const YAML::Exception& error) {
    throw ConfigError{fmt::format("kubeconfig {}: mend the YAML at line {}: {}{}", file.string(),
                                  error.mark.line + 1, error.msg,
                                  codec::yaml_hint(text, error.mark.line))};
  }
}

/// The `noun` called `name`, from the first file that has it.
Section find_named(const std::vector<Section>& files, const std::string& noun,
                   const std::string& name) {
  for (const Section& file : files) {
    for (const Section& entry : file.sections(noun + "s")) {
      if (entry.text("name") == name) {
        return entry.section(noun);
      }
    }
  }
  files.front().fail(fmt::format("no {0} is named \"{1}\"; add it under {0}s", noun, name));
}

Section current_context(const std::vector<Section>& files) {
  for (const Section& file : files) {
    if (const std::string name = file.text("current-context"); !name.empty()) {
      return find_named(files, "context", name);
    }
  }
  files.front().fail(std::ranges::all_of(files, &Section::empty)
                         ? "the file is empty"
                         : "current-context is not set; run kubectl config use-context NAME");
}

json::value to_json(const YAML::Node& node, const Section& owner, int depth) {
  if (depth > kMaxExtensionDepth) {
    owner.fail("the extension is nested too deeply");
  }
  if (node.IsMap()) {
    json::object object;
    for (const auto& entry : node) {
      object[entry.first.Scalar()] = to_json(entry.second, owner, depth + 1);
    }
    return object;
  }
  if (node.IsSequence()) {
    json::array array;
    for (const YAML::Node& item : node) {
      array.push_back(to_json(item, owner, depth + 1));
    }
    return array;
  }
  if (node.IsNull()) {
    return nullptr;
  }
  boost::system::error_code not_json;
  const json::value literal = json::parse(node.Scalar(), not_json);
  const bool quoted = node.Tag() == "!";
  return quoted || not_json ? json::value(node.Scalar()) : literal;
}

ExecPlugin read_plugin(const Section& exec, const Section& cluster) {
  ExecPlugin plugin{.api_version = exec.text("apiVersion"),
                    .command = exec.text("command"),
                    .args = exec.texts("args"),
                    .install_hint = exec.text("installHint"),
                    .provide_cluster_info = exec.flag("provideClusterInfo")};
  if (plugin.command.empty() || plugin.api_version.empty()) {
    exec.fail("set both command and apiVersion");
  }
  if (exec.text("interactiveMode") == "Always") {
    exec.fail("Muster has no terminal to offer; set interactiveMode to Never or IfAvailable");
  }
  if (plugin.command.find('/') != std::string::npos) {
    plugin.command = exec.path("command");
  }
  for (const Section& variable : exec.sections("env")) {
    plugin.env.emplace_back(variable.text("name"), variable.text("value"));
  }
  for (const Section& extension : cluster.sections("extensions")) {
    if (extension.text("name") == "client.authentication.k8s.io/exec") {
      plugin.cluster_config = json::serialize(to_json(extension.at("extension"), extension, 0));
    }
  }
  return plugin;
}

void read_cluster(const Section& cluster, Access& access) {
  if (cluster.flag("insecure-skip-tls-verify")) {
    cluster.fail(
        "Muster always verifies TLS; replace insecure-skip-tls-verify with certificate-authority");
  }
  if (!cluster.text("proxy-url").empty()) {
    cluster.fail("proxy-url is not supported; remove it, and reach the server directly");
  }
  const std::string url = cluster.text("server");
  try {
    access.server = parse_server(url);
  } catch (const ConfigError& error) {
    cluster.fail(error.what());
  }
  access.tls_server_name = cluster.text("tls-server-name");
  access.authority = cluster.pem("certificate-authority");
}

void read_user(const Section& user, const Section& cluster, Access& access) {
  // Ignoring one of these would make Muster act as somebody else.
  for (const std::string key : {"auth-provider", "username", "as"}) {
    if (!user.at(key).IsNull()) {
      user.fail(key + " is not supported; use a token, a client certificate or an exec plugin");
    }
  }
  access.token = {.text = user.text("token"), .file = user.path("tokenFile")};
  access.certificate = user.pem("client-certificate");
  access.key = user.pem("client-key");
  const auto given = [](const Material& m) { return !m.text.empty() || !m.file.empty(); };
  if (given(access.certificate) != given(access.key)) {
    user.fail("set both client-certificate and client-key, or neither");
  }
  // As in client-go, a plugin is not run when the user has credentials of its own.
  if (!user.at("exec").IsNull() && !given(access.token) && !given(access.certificate)) {
    access.exec = read_plugin(user.section("exec"), cluster);
  }
}

}  // namespace

Access load_kubeconfig(const std::vector<fs::path>& files) {
  std::vector<Section> documents;
  documents.reserve(files.size());
  for (const fs::path& file : files) {
    documents.push_back(load_document(file));
  }
  const Section context = current_context(documents);
  const Section cluster = find_named(documents, "cluster", context.text("cluster"));
  Access access;
  read_cluster(cluster, access);
  if (const std::string user = context.text("user"); !user.empty()) {
    read_user(find_named(documents, "user", user), cluster, access);
  }
  return access;
}

}  // namespace muster::kube
