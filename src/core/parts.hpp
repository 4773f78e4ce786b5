#pragma once

#include "admission/admitter.hpp"
#include "admission/forecast.hpp"
#include "admission/intake.hpp"
#include "effects/binder.hpp"
#include "effects/claim_keeper.hpp"
#include "effects/finalizers.hpp"
#include "effects/history.hpp"
#include "effects/lifetimes.hpp"
#include "effects/memory_keeper.hpp"
#include "effects/owner_reader.hpp"
#include "effects/start_recorder.hpp"
#include "effects/status_writer.hpp"
#include "effects/stops.hpp"
#include "effects/suspender.hpp"
#include "effects/timesheet.hpp"
#include "effects/waker.hpp"
#include "effects/warnings.hpp"
#include "effects/window_keeper.hpp"
#include "muster/core/core.hpp"

namespace muster {

/// The core's parts. Each may call only those above it. A `Part` needs naming nowhere else.
struct Parts {
  explicit Parts(Settings settings) : context(std::move(settings)) {}

  Context context;
  UsageMeter meter{context};
  Backlog backlog{context, meter};
  EvictionMemory eviction_memory{context.cache};

  EvictionJudge eviction_judge{context, backlog, eviction_memory};
  MemoryWriter memory_writer{context};
  Suspender suspender{context, backlog};
  Evictor evictor{context, eviction_memory, memory_writer, suspender};
  Finalizers finalizers{context};
  WindowKeeper window_keeper{context, backlog};
  Stops stops{context, evictor};
  OwnerReader owner_reader{context};
  History history{context};
  Timesheet timesheet{context, history};
  Lifetimes lifetimes{context};
  ClaimKeeper claim_keeper{context, lifetimes};
  StatusWriter status_writer{context, meter};
  StartRecorder start_recorder{context};
  Warnings warnings{context};
  Waker waker{context, backlog};
  Reservations reservations{context, backlog, evictor};
  MemoryKeeper memory_keeper{context,       backlog, eviction_memory.cycles,
                             memory_writer, evictor, reservations};
  Rollbacks rollbacks{context, backlog, reservations, evictor};
  Binder binder{context, backlog, reservations, rollbacks, lifetimes, claim_keeper};
  Intake intake{context, backlog, reservations, eviction_memory.cycles};
  NodeOrders node_orders{context, backlog, reservations};
  Admitter admitter{context,   backlog,     reservations,  evictor,
                    suspender, node_orders, eviction_judge};
  Forecast forecast{context, backlog, meter, reservations};

  /// Shows every change in the cache to every part, until their reactions cause no further change.
  void absorb();
  /// Lets the parts of this step act on the time, and absorbs what each changes.
  void advance(Step step);
  void review_queue(const Symbol& name) const;
  /// Calls `absorb`, and then serves the backlog for one slice of time.
  void settle();
  /// Serves the backlog before a verb, so that waiting work keeps its place. It does not if
  /// admission is too far behind for the verb to wait.
  void settle_for_verb();
  /// Why a verb that is not a dry run cannot be answered; empty if it can.
  [[nodiscard]] std::string unavailable(bool dry_run) const;

 private:
  template <typename Item>
  void show(const std::vector<Item*>& items, void (Part::*hook)(Item&)) const;
  void review(const Changes& changes);
  void touch_where_rules_changed(const Changes& changes);
  void review_rules();
  void offer(std::vector<NodeState*> freed, std::vector<Account*> quota_freed, bool resized);

  std::vector<Group*> changed_groups_;
  std::vector<WorkloadId> rules_changed_;  ///< the IDs of the work whose rules have changed
  bool behind_ = false;
};

}  // namespace muster
