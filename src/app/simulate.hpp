#pragma once

#include "muster/app/command_line.hpp"
#include "muster/codec/snapshot.hpp"

namespace muster::app {

/// Throws `kube::ConfigError`, as does `run_simulation`.
codec::Snapshot read_snapshot(const std::filesystem::path& file);

void run_simulation(const SimulateCommand& command);

}  // namespace muster::app
