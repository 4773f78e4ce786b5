#pragma once

#include <optional>

#include "muster/model/job.hpp"

namespace muster {

/// What a pod takes from the objects above it. It is empty if they add nothing, and it outlasts
/// them.
struct Inherited {
  Symbol job;  ///< `namespace/Kind/name` of the top one, or of its group in a LeaderWorkerSet
  Symbol uid;  ///< of the top one
  bool in_gang = false;  ///< that job is the pod's gang
  Symbol role;
  Symbol queue;  ///< the top one's label, which wins over the pod's
  Marks marks;   ///< its `topology` has the pod's own too, unless it is empty
  std::optional<Duration> deadline;
  Controls controls;               ///< the top one's, or those of a pod with no controller
  std::optional<Symbol> bad_gang;  ///< an annotation that is neither true nor false
  friend bool operator==(const Inherited&, const Inherited&) = default;
};

/// One of Muster's labels, on the pod or else above it.
inline const Symbol& mark_of(const Pod& pod, const Inherited& inherited, const Symbol& key) {
  const Symbol* own = find_label(*pod.labels, key);
  return own != nullptr ? *own : label_value(inherited.marks.labels, key);
}

}  // namespace muster
