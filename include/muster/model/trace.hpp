#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "muster/model/labels.hpp"
#include "muster/model/resources.hpp"
#include "muster/model/time.hpp"
#include "muster/model/time_limit.hpp"
#include "muster/model/topology.hpp"

namespace muster {

/// One row of a jobs.csv: a lone pod, or a gang of like pods.
struct TraceJob {
  std::string name;
  Symbol ns;
  Symbol queue;
  Symbol user;  ///< empty if it is not known
  Time submit;
  Duration duration{};
  Duration time_limit = kNoLimit;
  std::int32_t pods = 1;
  std::int32_t priority = 0;
  Resources request;  ///< of each pod, without its `pods` slot
  Labels node_selector;
  Topology topology;

  friend bool operator==(const TraceJob&, const TraceJob&) = default;
};

struct Trace {
  std::vector<TraceJob> jobs;
  bool dated = false;  ///< `submit` is a date, and not a time since the snapshot
};

}  // namespace muster
