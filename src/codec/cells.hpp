#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "muster/model/trace.hpp"

// Numbers and times in a CSV, as people, spreadsheets and Slurm write them.
namespace muster::codec {

[[noreturn]] void reject_cell(std::string_view cell, std::string_view complaint);

/// Seconds, a duration such as `90m`, or Slurm's `01:30:00` and `1-12:00:00`.
Duration read_time_cell(std::string_view cell);
std::int32_t read_number_cell(std::string_view cell, std::int32_t least, std::int32_t most);
/// For a file whose cells are not parted by commas: `1,5` becomes `1.5`. `1,500` and `1.500` are
/// refused.
std::string with_decimal_point(std::string_view cell);
/// Slurm's totals for a job, such as `cpu=16,gres/gpu=2,mem=64G,node=2`. Each node is a pod.
void read_tres_cell(std::string_view cell, TraceJob& job);

inline constexpr std::int32_t kMostPodsOfAJob = 10'000;

}  // namespace muster::codec
