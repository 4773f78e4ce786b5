
#include <csignal>
#include <cstdlib>

#include "muster/app/command_line.hpp"
#include "muster/codec/snapshot.hpp"
#include "muster/codec/text.hpp"
#include "muster/kube/files.hpp"
#include "muster/kube/log.hpp"
#include "muster/kube/ungate.hpp"
#include "report.hpp"
#include "simulate.hpp"

namespace muster::app {
namespace {

constexpr int kBadCommandLine = 2;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

int execute(const ServeCommand& command) {
  start_logging(command.log);
  server::serve(command.service, [&](kube::Strand& strand) {
    if (!command.snapshot.empty()) {
      return kube::snapshot_source(strand, read_snapshot(command.snapshot),
                                   command.cluster.group_apis, command.service.settings);
    }
    return kube::cluster_source(strand, kube::find_access(command.kubeconfig, environment),
                                command.cluster);
  });
  return EXIT_SUCCESS;
}

int execute(const SimulateCommand& command) {
  start_logging({});
  run_simulation(command);
  return EXIT_SUCCESS;
}

int execute(const ReportCommand& command) {
  start_logging({});
  return run_report(command, kube::find_access(command.kubeconfig, environment)) ? EXIT_SUCCESS
                                                                                 : EXIT_FAILURE;
}

int execute(const UngateCommand& command) {
  start_logging(command.log);
  const kube::UngateSummary summary =
      kube::ungate(kube::find_access(command.kubeconfig, environment));
  fmt::print("pods without a node: {}, ungated: {}, failed: {}\n", summary.pods, summary.opened,
             summary.failed);
  fmt::print("jobs resumed: {}\n", summary.resumed);
  return summary.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int execute(const PrintCommand& command) {
  fmt::print("{}", command.text);
  return EXIT_SUCCESS;
}

}  // namespace

int run(std::vector<std::string> arguments) {
  // A client that hangs up must fail a write, not end the process.
  std::signal(SIGPIPE, SIG_IGN);
  Command command;
  try {
    command = parse_command_line(std::move(arguments));
  } catch (const kube::ConfigError& error) {
    fmt::print(stderr, "muster: {}\n", codec::printable(error.what()));
    return kBadCommandLine;
  }
  try {
    return std::visit([](const auto& chosen) { return execute(chosen); }, command);
  } catch (const std::exception& error) {
    log::error("{}", error.what());
    return EXIT_FAILURE;
  }
}

}  // namespace muster::app
