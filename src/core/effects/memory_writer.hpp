#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <variant>

#include "part.hpp"
#include "timers.hpp"

namespace muster {

/// An object that can carry a `WorkloadMemory`. It is valid until the cache next changes.
using Carrier = std::variant<const Pod*, const Job*, const PodGroup*>;

/// The object of the pod's job: its PodGroup, else its top owner. For a service, or where there is
/// none, the pod itself.
Carrier carrier_of(const Task& task);
const WorkloadMemory& memory_on(Carrier carrier);

/// Writes memories to their objects when they change, and again until the watch shows them.
class MemoryWriter final : public Part {
 public:
  explicit MemoryWriter(Context& context) : Part(context, Step::Report) {}

  /// A process must not write before it has read what the last one left.
  void start() { started_ = context_.settings().writes_reports; }
  void stop();
  [[nodiscard]] bool is_started() const { return started_; }

  template <typename Part>
  void save(Carrier carrier, std::optional<Part> WorkloadMemory::* part,
            const std::optional<Part>& value) {
    if (started_ && due_on(carrier).*part != value) {
      edit(carrier).*part = value;
    }
  }

  void advance() override;
  [[nodiscard]] Time next_due() const override { return timers_.next(); }

 private:
  struct Unconfirmed {
    SaveMemory write;
    int attempts = 0;
  };

  [[nodiscard]] const WorkloadMemory& due_on(Carrier carrier) const;
  WorkloadMemory& edit(Carrier carrier);

  bool started_ = false;
  std::unordered_map<std::string, Unconfirmed> unconfirmed_;  ///< by the object's UID
  Timers<std::string> timers_;
};

}  // namespace muster
