#pragma once

#include <unordered_set>

#include "context.hpp"

namespace muster {

/// Records a warning Event, once, on a pod that will not be treated as its author seems to expect.
class Warnings {
 public:
  explicit Warnings(Context& context) : context_(context) {}
  void review(const Task& task);

 private:
  Context& context_;
  std::unordered_set<const Task*> warned_;
};

}  // namespace muster
