#pragma once

#include "muster/app/command_line.hpp"

namespace muster::app {

/// Throws `kube::ConfigError`, as does `run_simulation`.
std::vector<Object> read_snapshot(const std::filesystem::path& file);

void run_simulation(const SimulateCommand& command);

}  // namespace muster::app
