#pragma once

#include "backlog/backlog.hpp"
#include "effects/evictor.hpp"
#include "effects/memory_writer.hpp"
#include "effects/reservations.hpp"
#include "part.hpp"

namespace muster {

/// Makes what Muster knows about each job outlast this process: its wait, and its last eviction.
class MemoryKeeper final : public Part {
 public:
  MemoryKeeper(Context& context, Backlog& backlog, EvictionCycles& cycles, MemoryWriter& writer,
               Evictor& evictor, Reservations& reservations)
      : Part(context),
        backlog_(backlog),
        cycles_(cycles),
        writer_(writer),
        evictor_(evictor),
        reservations_(reservations) {}

  /// For a process that has just begun to act, and has built its backlog.
  void restore();
  void follow_up(Task& task) override;
  void conclude(Group& group) override;

 private:
  void save_wait(const Work& work);
  void restore_wait(Work& work);
  void restore_evictions();

  Backlog& backlog_;
  EvictionCycles& cycles_;
  MemoryWriter& writer_;
  Evictor& evictor_;
  Reservations& reservations_;
};

}  // namespace muster
