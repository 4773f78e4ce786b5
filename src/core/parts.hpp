#pragma once

#include "admission/admitter.hpp"
#include "admission/intake.hpp"
#include "effects/binder.hpp"
#include "effects/lifetimes.hpp"
#include "effects/status_writer.hpp"
#include "effects/waker.hpp"
#include "muster/core/core.hpp"

namespace muster {

/// The core's parts. Each may call only those above it.
struct Parts {
  explicit Parts(Settings settings) : context(std::move(settings)) {}

  Context context;
  Backlog backlog{context};
  Evictor evictor{context};
  Lifetimes lifetimes{context};
  StatusWriter status_writer{context};
  Waker waker{context, backlog};
  Reservations reservations{context, backlog, evictor};
  Intake intake{context, backlog, reservations};
  Admitter admitter{context, backlog, reservations, evictor};
  Binder binder{context, backlog, reservations, evictor};

  /// Shows every change to every part, until their answers cause no more.
  void absorb();
  /// `absorb`, and a slice of admission.
  void settle();
  /// Lets the work that waits go before a verb, unless admission is too far behind to wait for.
  void settle_for_verb();
  /// Why a verb that is not a dry run cannot be answered; empty if it can.
  [[nodiscard]] std::string unavailable(bool dry_run) const;

 private:
  void review(const Changes& changes);
  void review_rules();
  void offer(std::vector<NodeState*> freed, std::vector<Account*> relieved, bool resized);

  std::vector<Group*> changed_groups_;
  bool behind_ = false;
};

}  // namespace muster
