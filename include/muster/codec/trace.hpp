#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "muster/model/trace.hpp"

// The files of `muster simulate`.
namespace muster::codec {

/// Reads a jobs.csv. A heading matches one of `known_resources` in any letter case. An error names
/// the line and the column, but not the file.
Trace decode_jobs(std::string_view text, std::span<const Symbol> known_resources = {});

/// A jobs.csv, in the order of submission.
std::string encode_jobs(std::vector<TraceJob> jobs);

}  // namespace muster::codec
