#pragma once

#include <string>
#include <string_view>

#include "field.hpp"
#include "muster/model/rare.hpp"
#include "muster/model/workload_memory.hpp"

// The annotations in which Muster leaves word for the next leader. One that cannot be read, or that
// names another object's UID, counts as absent.
namespace muster::codec {

Rare<WorkloadMemory> read_memory(const Field& annotations, std::string_view uid);
/// Empty if there is nothing to remember.
std::string write_memory(const WorkloadMemory& memory, std::string_view uid);

Symbol read_started_in(const Field& annotations, std::string_view uid);
/// `queue/UID`, or empty for no queue.
std::string write_started_in(const Symbol& queue, std::string_view uid);

}  // namespace muster::codec
