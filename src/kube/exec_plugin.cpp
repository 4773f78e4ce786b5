#include "muster/kube/exec_plugin.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "muster/kube/config_error.hpp"

namespace muster::kube {
namespace {

constexpr std::size_t kMaxOutput = std::size_t{1} << 20;
constexpr std::size_t kQuotedErrorOutput = 500;
constexpr int kPollMilliseconds = 10;

/// Collects one of a child's output streams.
class Capture {
 public:
  Capture() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) {
      throw ConfigError{"cannot start the exec plugin: " + std::generic_category().message(errno)};
    }
    fcntl(read_end(), F_SETFL, O_NONBLOCK);
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() {
    close(ends_[0]);
    close(ends_[1]);
  }

  [[nodiscard]] int read_end() const { return ends_[0]; }
  [[nodiscard]] int write_end() const { return ends_[1]; }
  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool full() const { return text_.size() > kMaxOutput; }

  void read_available() {
    std::array<char, 4096> block{};
    while (!full()) {
      const ssize_t size = read(read_end(), block.data(), block.size());
      if (size <= 0) {
        return;
      }
      text_.append(block.data(), static_cast<std::size_t>(size));
    }
  }

 private:
  std::array<int, 2> ends_{};
  std::string text_;
};

std::vector<std::string> environment_for(const ExecPlugin& plugin, const std::string& exec_info) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  const auto set = [&](const std::string& name, const std::string& value) {
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(name + "="); });
    entries.push_back(name + "=" + value);
  };
  for (const auto& [name, value] : plugin.env) {
    set(name, value);
  }
  set("KUBERNETES_EXEC_INFO", exec_info);
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// The child leads a process group, so that a script can be killed with what it started.
pid_t spawn(const ExecPlugin& plugin, const std::string& exec_info, int output, int errors) {
  std::vector<std::string> args{plugin.command};
  args.insert(args.end(), plugin.args.begin(), plugin.args.end());
  std::vector<std::string> environment = environment_for(plugin, exec_info);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  sigset_t ignored_here;
  sigemptyset(&ignored_here);
  sigaddset(&ignored_here, SIGPIPE);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  pid_t child = 0;
  const int error = posix_spawnp(&child, plugin.command.c_str(), &files, &attributes,
                                 pointers_to(args).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    throw ConfigError{fmt::format(
        "cannot run the exec plugin {}: {}; {}", plugin.command,
        std::generic_category().message(error),
        plugin.install_hint.empty() ? "install it, or mend the kubeconfig" : plugin.install_hint)};
  }
  return child;
}

}  // namespace

std::string run_plugin(const ExecPlugin& plugin, const std::string& exec_info, Duration limit,
                       const std::stop_token& stop) {
  Capture output;
  Capture errors;
  const pid_t child = spawn(plugin, exec_info, output.write_end(), errors.write_end());
  const auto deadline = std::chrono::steady_clock::now() + limit;
  int status = 0;
  for (bool ended = false; !ended;) {
    std::array<pollfd, 2> pipes{{{output.read_end(), POLLIN, 0}, {errors.read_end(), POLLIN, 0}}};
    poll(pipes.data(), pipes.size(), kPollMilliseconds);
    ended = waitpid(child, &status, WNOHANG) != 0;
    output.read_available();
    errors.read_available();
    const bool flooded = output.full() || errors.full();
    if (!ended &&
        (flooded || stop.stop_requested() || std::chrono::steady_clock::now() > deadline)) {
      kill(-child, SIGKILL);
      waitpid(child, &status, 0);
      throw ConfigError{fmt::format("the exec plugin {} {}; run it by hand to check it",
                                    plugin.command,
                                    flooded ? "printed over 1 MiB" : "did not finish in time")};
    }
  }
  if (status != 0) {
    std::string said = errors.text().substr(0, kQuotedErrorOutput);
    said.erase(said.find_last_not_of("\r\n") + 1);
    throw ConfigError{
        fmt::format("the exec plugin {} failed, saying \"{}\"; run it by hand to check it",
                    plugin.command, said)};
  }
  return output.text();
}

}  // namespace muster::kube
