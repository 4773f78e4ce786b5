#include "verbs/subject.hpp"

namespace muster {

Subject::Subject(Parts& parts, Pod pod, bool dry_run) : dry_run_(dry_run) {
  Cache& cache = parts.context.cache;
  const Task* known = cache.find_task(pod.uid);
  const bool deleted = known == nullptr && parts.lifetimes.was_deleted(pod.uid);
  if (dry_run ? known != nullptr : !deleted) {
    known_ = dry_run ? &cache.edit(*known) : &cache.learn(std::move(pod));
    return;
  }
  if (deleted) {
    pod.deletion = parts.context.now;
  }
  sketch_ = cache.sketch(std::move(pod), account_);
}

}  // namespace muster
