#pragma once

#include "muster/app/command_line.hpp"

namespace muster::app {

/// Prints the report. False if some record was spoiled, and is left out.
bool run_report(const ReportCommand& command, kube::Access access);

}  // namespace muster::app
