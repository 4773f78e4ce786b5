// The rules that depend on the pods of other nodes: required pod affinity and anti-affinity, and
// hard topology spread. They are as kube-scheduler defines them.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <string>
#include <vector>

#include "muster/cache/cache.hpp"
#include "muster/policy/fit/viewpoint.hpp"

namespace muster {

class Overlay;

/// This many of these pods must go before a pod may have a node.
struct InTheWay {
  std::vector<const Task*> pods;
  std::size_t count = 0;
};

/// Counts pods by topology domain for one overlay, and follows that overlay's changes.
class Neighbours {
 public:
  /// False in the usual case, in which nothing need be counted.
  [[nodiscard]] bool may_matter(const Cache& cache, const Task& task) const {
    return task.pod.constraints->domain_rules || !cache.repellers().empty() ||
           !planned_terms_.empty();
  }
  void note_edit(const NodeState& node) { edited_.push_back(&node); }
  /// The nodes that the overlay has changed, with repeats.
  [[nodiscard]] const std::vector<const NodeState*>& edited() const { return edited_; }
  void note_placed(const Task& task);

  /// With `only_apart` it checks anti-affinity alone.
  std::optional<Rule> broken_rule(const Overlay& overlay, const Task& task, const NodeState& node,
                                  const Viewpoint& view, bool only_apart);
  /// Absent if no eviction could lift the rules.
  std::optional<std::vector<InTheWay>> in_the_way(const Overlay& overlay, const Task& task,
                                                  const NodeState& node, const Viewpoint& view);

 private:
  enum class Role : std::uint8_t {
    Avoided,   ///< by the pod's anti-affinity
    Avoiding,  ///< pods whose own anti-affinity has this term
    Wanted,    ///< by the pod's affinity
    Spread,
  };
  /// Which pods are counted.
  struct Query {
    Role role = Role::Avoided;
    PodTerm term;
    Viewpoint view;
    /// For `Wanted` and `Spread`, which depend on the pod's other rules.
    Constraints owner;
    std::size_t rule = 0;  ///< a position in the owner's spread rules

    friend bool operator==(const Query&, const Query&) = default;
  };
  struct Tally {
    Query query;
    boost::unordered_flat_map<const NodeState*, std::int32_t> by_node;
    boost::unordered_flat_map<Symbol, std::int32_t, std::hash<Symbol>> by_domain;
    std::int32_t total = 0;
    std::optional<std::int32_t> least;
    std::size_t edits_seen = 0;

    [[nodiscard]] std::int32_t in(const Symbol& domain) const;
  };

  /// Positions in `tallies_`, brought up to date.
  const std::vector<std::size_t>& tallies_for(const Overlay& overlay, const Task& task,
                                              const Viewpoint& view);
  void find_tallies(const Overlay& overlay, const Task& task, const Viewpoint& view);
  std::size_t tally_of(const Overlay& overlay, Query query);
  static bool is_counted(const Overlay& overlay, const Query& query, const NodeState& node,
                         const Occupancy::Occupant& occupant);
  static void recount(const Overlay& overlay, Tally& tally, const NodeState& node);
  /// How many pods of the node's domain are too many. Absent if the node cannot meet the rule.
  std::optional<std::int32_t> surplus(const Cache& cache, Tally& tally, const Task& task,
                                      const NodeState& node) const;

  std::vector<const NodeState*> edited_;
  std::vector<PodTerm> planned_terms_;  ///< the anti-affinity of pods that a plan has placed
  std::vector<Tally> tallies_;
  // The last question, since a pod is asked about on many nodes in a row.
  std::optional<std::string> last_uid_;
  Viewpoint last_view_;
  std::vector<std::size_t> last_tallies_;
};

// These hold for hard and soft spread alike. `rules` are all the owner's rules of that kind.

bool has_spread_keys(const std::vector<SpreadRule>& rules, const NodeState& node);
/// Whether the node's domain, and its pods, count for the rule.
bool takes_part(const Constraints& owner, const std::vector<SpreadRule>& rules,
                const SpreadRule& rule, const NodeState& node);
/// Whether a spread rule with this term counts the pod.
bool is_spread_with(const Cache& cache, const PodTerm& term, const Pod& pod);

/// Whether the other pod meets every term of this pod's required affinity. False if it has none.
bool is_wanted_by(const Cache& cache, const Pod& pod, const Pod& other);

}  // namespace muster
