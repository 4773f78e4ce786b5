#pragma once

#include <string>

#include "muster/model/trace.hpp"
#include "muster/sim/outcome.hpp"
#include "muster/views/reports.hpp"

// What `muster simulate` prints and writes.
namespace muster::views {

/// A runs.csv.
std::string encode_runs(const sim::Outcome& outcome, const Trace& trace);

std::string encode_outcome(const sim::Outcome& outcome, const Trace& trace, Format format);

}  // namespace muster::views
