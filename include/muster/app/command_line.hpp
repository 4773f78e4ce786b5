#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "muster/app/logging.hpp"
#include "muster/server/service.hpp"
#include "muster/views/reports.hpp"
#include "muster/views/usage_report.hpp"

namespace muster::app {

struct ServeCommand {
  std::filesystem::path kubeconfig;
  std::filesystem::path snapshot;
  server::ServiceOptions service;
  kube::ClusterOptions cluster;
  LogOptions log;
};

struct SimulateCommand {
  std::filesystem::path snapshot;
  std::filesystem::path jobs;
  std::filesystem::path runs;  ///< empty to write none
  Settings settings;
  views::Format format = views::Format::Text;
};

struct ReportCommand {
  std::filesystem::path kubeconfig;
  std::optional<Day> from;
  std::optional<Day> to;  ///< the last day that counts
  std::vector<views::UsageColumn> by;
  views::ReportFormat format = views::ReportFormat::Text;
};

struct UngateCommand {
  std::filesystem::path kubeconfig;
  LogOptions log;
};

/// `--help` or `--version`.
struct PrintCommand {
  std::string text;
};

using Command =
    std::variant<ServeCommand, SimulateCommand, ReportCommand, UngateCommand, PrintCommand>;

/// `arguments` leaves out the program's name. Throws `kube::ConfigError`.
Command parse_command_line(std::vector<std::string> arguments);

/// The whole program. The exit code is 0, 1 for a failure, or 2 for a bad command line.
int run(std::vector<std::string> arguments);

}  // namespace muster::app
