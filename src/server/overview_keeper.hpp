#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core_runner.hpp"
#include "muster/views/overview.hpp"

namespace muster::server {

/// Reads the core for the views, at a cost to the loop that does not grow with their readers.
///
/// All readers share one overview, which is read a page at a time and only when someone asks.
class OverviewKeeper {
 public:
  using OverviewPtr = std::shared_ptr<const views::Overview>;
  using Reader = std::function<void(const OverviewPtr&)>;
  /// It gets null if the pod has gone.
  using PodReader = std::function<void(std::shared_ptr<const PodView>)>;

  OverviewKeeper(Loop& loop, CoreRunner& runner);

  /// Both call back on the loop, perhaps at once.
  void read(Reader reader);
  void explain(const Symbol& ns, std::string pod, PodReader reader);

 private:
  struct Gathering;
  struct Question {
    Symbol ns;
    std::string pod;
    PodReader reader;
  };

  void in_turn(Loop::Task step);
  void take_turn();
  void gather(const std::shared_ptr<Gathering>& gathering);
  void publish(OverviewPtr overview, Loop::Clock::duration took);
  void retire(OverviewPtr overview);
  void explain_next();

  Loop& loop_;
  CoreRunner& runner_;
  OverviewPtr current_;
  std::vector<Reader> readers_;  ///< not empty while one is being made
  std::deque<Question> questions_;
  bool explaining_ = false;
  std::deque<Loop::Task> steps_;  ///< the first stays until the rest after it is over
};

}  // namespace muster::server
