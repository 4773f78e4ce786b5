#pragma once

#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// A Job counts the end of each pod that has its finalizer. This part takes that off a gang's pods
/// on a failed node, before Kubernetes deletes them. It puts it back on those that run on or
/// succeed after all, and on victims that were spared.
class Finalizers final : public Part {
 public:
  explicit Finalizers(Context& context) : Part(context, Step::Act) {}

  void review_changes(const Changes& changes) override;
  void review_task(Task& task) override;

  void take_over();
  void advance() override;
  [[nodiscard]] Time next_due() const override { return due_.next(); }

 private:
  [[nodiscard]] bool is_wrong(const Task& task) const;
  void consider(const Task& task);

  Timers<const Task*> due_;
};

}  // namespace muster
