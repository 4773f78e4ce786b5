#pragma once

#include <optional>

#include "parts.hpp"

namespace muster {

/// The pod of a verb. It is the cache's task, unless this is a dry run for a pod that the cache
/// does not know, or a pod that has been deleted.
class Subject {
 public:
  Subject(Parts& parts, Pod pod, bool dry_run);
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject() = default;

  [[nodiscard]] const Task& task() const { return known_ != nullptr ? *known_ : *sketch_; }
  /// Null if nothing may be claimed for it.
  [[nodiscard]] Task* editable() const { return dry_run_ ? nullptr : known_; }
  [[nodiscard]] bool is_sketch() const { return known_ == nullptr; }

 private:
  Task* known_ = nullptr;
  Account account_;
  std::optional<Task> sketch_;
  bool dry_run_;
};

}  // namespace muster
