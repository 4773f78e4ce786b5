#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "muster/cache/cache.hpp"
#include "muster/policy/ratio.hpp"

namespace muster {

/// A possible victim, with the keys that docs/preemption.md lists. In each key, less goes first.
struct Candidate {
  const Task* task = nullptr;
  bool driver = false;
  bool opted_out = false;
  std::int64_t priority = 0;
  double loss = 0;  ///< see `rank_by_loss`
  bool breaks_group = false;
  Ratio unneeded;
  std::int64_t seniority = 0;
  std::array<Ratio, 4> shares;  ///< its largest shares of the short resources, largest first
  double weight =
      1;  ///< what an hour of its age costs, for each part of the shortfall that it meets
};

/// Sets each one's `loss`. Those of one priority that started together get the least among them, so
/// that the later keys decide. Returns false if they all started together.
bool rank_by_loss(const Cache& cache, std::vector<Candidate>& candidates);
/// Exchanges `first` for the one of its queue that a checkpoint makes cheaper, if there is one.
void prefer_checkpointed(const Cache& cache, Candidate& first, std::vector<Candidate>& others);

/// Gives candidates in the order in which to take them.
///
/// Users set `driver` and `opted_out` with labels, so those two keys order only one namespace's
/// pods. Each namespace has a heap. Their tops are compared by the other keys, in a heap of heaps.
class CandidateOrder {
 public:
  explicit CandidateOrder(const Cache& cache) : cache_(cache) {}

  void assign(const std::vector<Candidate>& candidates);
  /// Empties the order.
  std::vector<Candidate> take_all();

  [[nodiscard]] bool empty() const { return heaps_.empty(); }
  [[nodiscard]] const Candidate& first() const { return heaps_.front().front(); }
  /// Removes the first. A replacement must be of the same namespace.
  void pop(std::optional<Candidate> replacement = std::nullopt);

 private:
  using Heap = std::vector<Candidate>;

  [[nodiscard]] auto later_in_namespace() const;
  [[nodiscard]] auto later_namespace() const;

  const Cache& cache_;
  std::vector<Heap> heaps_;
};

}  // namespace muster
