#include "muster/policy/time/shut_out.hpp"

namespace muster {

bool is_shut_out(const Cache& cache, const Ask& ask) {
  return !cache.windows().empty() && !fits_when_empty(cache, ask) && could_ever_fit(cache, ask);
}

}  // namespace muster
