#include "simulate.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "muster/codec/error.hpp"
#include "muster/codec/snapshot.hpp"
#include "muster/codec/trace.hpp"
#include "muster/kube/files.hpp"
#include "muster/sim/simulate.hpp"
#include "muster/views/outcome.hpp"

namespace muster::app {
namespace {

template <typename Decode>
auto decode_file(const std::filesystem::path& file, std::string_view flag, Decode decode) {
  try {
    return decode(kube::read_file(file, flag));
  } catch (const codec::DecodeError& error) {
    throw kube::ConfigError{fmt::format("{} {}: {}", flag, file.string(), error.what())};
  }
}

std::vector<Symbol> resources_of_nodes(const std::vector<Object>& objects) {
  std::set<Symbol> names;
  for (const Object& object : objects) {
    if (const auto* node = std::get_if<Node>(&object)) {
      for (const auto& entry : node->allocatable) {
        names.insert(entry.name);
      }
    }
  }
  return {names.begin(), names.end()};
}

sim::Progress progress_bar(std::size_t jobs) {
  static constexpr std::size_t kWidth = 40;
  return [jobs, shown = SIZE_MAX](std::size_t ended) mutable {
    if (const std::size_t percent = 100 * ended / jobs; std::exchange(shown, percent) != percent) {
      fmt::print(stderr, "\r[{:<{}}] {}% of {} jobs", std::string(kWidth * percent / 100, '#'),
                 kWidth, percent, jobs);
    }
  };
}

/// Checked before the simulation, which may take minutes.
void check_writable(const SimulateCommand& command) {
  std::error_code missing;
  if (std::filesystem::equivalent(command.runs, command.jobs, missing) ||
      std::filesystem::equivalent(command.runs, command.snapshot, missing)) {
    throw kube::ConfigError{fmt::format("--runs {}: it is one of the inputs; name another file",
                                        command.runs.string())};
  }
  if (!std::ofstream{command.runs, std::ios::app}) {
    throw kube::ConfigError{
        fmt::format("--runs {}: {}", command.runs.string(), std::strerror(errno))};
  }
}

}  // namespace

codec::Snapshot read_snapshot(const std::filesystem::path& file) {
  return decode_file(file, "--snapshot", codec::decode_whole_snapshot);
}

void run_simulation(const SimulateCommand& command) {
  std::vector<Object> snapshot = read_snapshot(command.snapshot).objects;
  const Trace trace = decode_file(command.jobs, "--jobs", [&](std::string_view text) {
    return codec::decode_jobs(text, resources_of_nodes(snapshot));
  });
  if (!command.runs.empty()) {
    check_writable(command);
  }
  const bool shows_progress = isatty(STDERR_FILENO) != 0 && !trace.jobs.empty();
  const sim::Outcome outcome =
      sim::simulate(std::move(snapshot), trace, command.settings,
                    shows_progress ? progress_bar(trace.jobs.size()) : sim::Progress{});
  fmt::print(stderr, "{}", shows_progress ? "\r\x1b[K" : "");
  if (!command.runs.empty() &&
      !(std::ofstream{command.runs} << views::encode_runs(outcome, trace) << std::flush)) {
    throw kube::ConfigError{
        fmt::format("--runs {}: {}", command.runs.string(), std::strerror(errno))};
  }
  fmt::print("{}", views::encode_outcome(outcome, trace, command.format));
}

}  // namespace muster::app
