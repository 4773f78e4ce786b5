#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "cluster.hpp"
#include "muster/kube/source.hpp"
#include "muster/views/read.hpp"

namespace muster::bench {

/// A core that has loaded a cluster and gone quiet. Its clock is simulated, and its writes come
/// back to it as they do for a snapshot. Times are in milliseconds.
class Rig final : kube::Strand {
 public:
  explicit Rig(const Cluster& cluster, Settings settings = {});
  explicit Rig(std::vector<Event> objects, Settings settings = {});

  [[nodiscard]] Core& core() { return core_; }
  [[nodiscard]] Time now() const { return now_; }
  /// How long it took to judge all waiting work once, as a new leader does.
  [[nodiscard]] double first_pass() const { return first_pass_; }
  /// The longest single call to the core since this was last asked. A verb can wait that long.
  double take_longest_call() { return std::exchange(longest_call_, 0); }

  /// What the events cost, with all the work that the core does not put off.
  double apply(std::vector<Event> events);
  /// As `apply`, for events that must lead to evictions. Those are left unanswered.
  double apply_evicting(std::vector<Event> events);
  void run_for(Duration duration);

 private:
  void sync();
  void time_call(const std::function<void()>& call);
  void post(Task task) override { echoes_.push_back(std::move(task)); }
  void post_after(Duration /*delay*/, Task task) override { post(std::move(task)); }
  void perform_actions();

  Core core_;
  Time now_ = std::chrono::sys_days{std::chrono::year{2026} / 1 / 2};
  double first_pass_ = 0;
  double longest_call_ = 0;
  std::deque<Task> echoes_;
  std::optional<std::size_t> evictions_;  ///< absent while none is expected
  std::unique_ptr<kube::Source> writes_ = kube::snapshot_source(*this, {}, {}, {});
};

}  // namespace muster::bench
