#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "muster/cache/cache.hpp"
#include "muster/cache/effort.hpp"
#include "muster/core/actions.hpp"

namespace muster {

class Part;

/// About two milliseconds of deciding. When it is spent, the core returns so that verbs get a turn.
class Slice {
 public:
  explicit Slice(const Cache& cache) : cache_(cache), start_(cache.effort()) {}
  [[nodiscard]] bool is_spent() const { return cache_.effort() - start_ >= kEffort; }

 private:
  static constexpr std::size_t kEffort = 2 * effort::kMillisecond;

  const Cache& cache_;
  std::size_t start_;
};

/// What every part of the core shares. The parts tell each other most things through the cache:
/// one changes a task, and the others are asked to `review` it.
struct Context {
  explicit Context(Settings settings) : cache(std::move(settings), now) {}

  Time now;
  Cache cache;
  std::vector<Part*> parts;
  Time last_verb;
  Time last_binding;
  bool synced = false;
  bool stale = false;
  Time stale_since;
  Time calm_at;  ///< by when kube-scheduler should be back too, after the last outage
  bool leading = true;
  std::string leader;
  std::uint64_t nodes_epoch = 1;  ///< grows when a Node comes, goes or changes
  /// Counts the changes outside the cache that may let waiting work go on.
  std::uint64_t wakeups = 0;

  std::vector<Action> actions;
  std::map<std::string_view, std::uint64_t> refusals;
  std::map<std::string_view, std::uint64_t> evictions;
  std::map<std::pair<Symbol, std::string_view>, double> lost_hours;  ///< by queue and cause

  [[nodiscard]] bool active() const { return synced && leading; }
  /// The API server is away, or has only just come back. A missed deadline is then nobody's fault.
  [[nodiscard]] bool in_outage() const { return stale || now < calm_at; }
  [[nodiscard]] const Settings& settings() const { return cache.settings(); }
  [[nodiscard]] std::uint64_t version() const { return cache.version() + wakeups; }
  void note(std::string text) { actions.emplace_back(Note{.text = std::move(text)}); }
  void warn(std::string text) {
    actions.emplace_back(Note{.warning = true, .text = std::move(text)});
  }
};

}  // namespace muster
