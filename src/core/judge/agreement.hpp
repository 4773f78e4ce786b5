#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "muster/cache/node_state.hpp"

namespace muster {

/// Whether kube-scheduler has been taking Muster's first node, during one burst of pods.
///
/// Given several nodes, kube-scheduler scores them and calls prioritize, which costs a tenth of its
/// speed. Once its scores have changed nothing for several pods that are alike, most of the others
/// are passed the first node alone.
class Agreement {
 public:
  /// This many must take the first node. From then on, one pod in this many still gets the choice.
  static constexpr std::size_t kStreak = 16;
  /// A longer pause between two pods ends the burst, and all is forgotten.
  static constexpr Duration kPause = std::chrono::milliseconds{250};

  /// Notes that the pod passes filter with `first` ahead of other nodes. Returns whether to leave
  /// those out.
  bool spares_choice(const Task& task, const NodeState& first, Time now);
  void note_bind(const std::string& uid, std::string_view node);

 private:
  /// Pods are alike if their namespace, controller and request are the same.
  using Likeness = std::tuple<Symbol, Symbol, Resources>;
  struct Record {
    std::size_t agreed = 0;
    std::size_t since_streak = 0;
    bool overruled = false;
  };
  struct Pass {
    Record* record = nullptr;
    Symbol first;
  };

  std::map<Likeness, Record> records_;
  std::unordered_map<std::string, Pass> unbound_;  ///< by UID
  Time last_pass_;
};

}  // namespace muster
