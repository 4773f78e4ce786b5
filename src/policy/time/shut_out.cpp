#include "muster/policy/time/shut_out.hpp"

#include "muster/policy/time/window_rules.hpp"

namespace muster {

bool is_shut_out(const Cache& cache, const Ask& ask) {
  return !cache.windows().empty() && !fits_when_empty(cache, ask) && could_ever_fit(cache, ask);
}

std::optional<Refusal> naming_window(const Cache& cache, Ask ask, std::optional<Refusal> refusal,
                                     bool shut_out) {
  if (cache.windows().empty() || !refusal ||
      (refusal->rule != Rule::NoRoom && refusal->rule != Rule::DomainRoom)) {
    return refusal;
  }
  ask.timeless = true;
  ask.freed = nullptr;
  ask.outlook = shut_out ? Outlook::Empty : ask.outlook;
  const Decision without_windows = decide(cache, ask, Detail::Verdict);
  for (const auto& [task, node] :
       fits(without_windows) ? std::get<Fits>(without_windows).assignments : Assignments{}) {
    if (const Window* window = window_against(*task, *node, cache.now())) {
      Refusal named = refusal_by(*window);
      named.group = refusal->group;
      return named;
    }
  }
  return refusal;
}

}  // namespace muster
