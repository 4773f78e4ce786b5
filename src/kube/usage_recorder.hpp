#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "muster/kube/source.hpp"
#include "muster/kube/usage_keeper.hpp"

namespace muster::kube {

/// The thread that keeps the UsageRecords. They are not watched, and nothing waits for them: they
/// would not fit in memory, and a cluster that lacks their CRD must schedule all the same.
class UsageRecorder {
 public:
  UsageRecorder(Strand& strand, ApiServer& server);

  void set_standing(const Standing& standing);
  /// Records once more, and then no longer.
  void wind_down();
  [[nodiscard]] bool recording() const;
  void add_counts(SourceStatistics::CallCounts& counts) const;

 private:
  enum class Duty : std::uint8_t { Wait, Follow, Record };

  void run(const std::stop_token& stop);
  /// Gives the time to rest.
  Duration take_turn(UsageKeeper& keeper, Duty duty, const std::stop_token& stop);
  void in_core(const Strand::Task& step, const std::stop_token& stop);
  void complain(const RecordError& error);

  Strand& strand_;
  ApiServer& server_;
  std::optional<RecordError::Cause> trouble_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Duty duty_ = Duty::Wait;
  bool step_done_ = false;
  bool winding_down_ = false;
  bool finished_ = false;
  SourceStatistics::CallCounts counts_;
  std::jthread thread_;  ///< last, so that it ends before what it uses
};

}  // namespace muster::kube
