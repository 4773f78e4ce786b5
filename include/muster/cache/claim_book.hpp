#pragma once

#include <map>
#include <set>
#include <utility>

#include "muster/cache/listed.hpp"
#include "muster/cache/task.hpp"
#include "muster/model/object.hpp"

namespace muster {

/// The objects that pods claim, and which pods name each. It says what a pod's claims come to.
class ClaimBook {
 public:
  /// A namespace and a name.
  using Name = std::pair<Symbol, Symbol>;

  void put(Volume volume, std::uint32_t listed);
  void put(VolumeClaim claim, std::uint32_t listed);
  void remove(const Removal& removal);
  /// What a finished list of `kind` did not show.
  [[nodiscard]] std::vector<Removal> unlisted(Kind kind, std::uint32_t generation) const;
  void add_objects(std::vector<Object>& objects) const;

  void count_user(Task& task, int sign);
  [[nodiscard]] Claimed resolve(const Task& task) const;
  /// The pods for which `resolve` may have a new answer.
  std::set<Task*, ByAge> take_stale_users() { return std::exchange(stale_users_, {}); }

 private:
  using Users = std::map<Name, std::set<Task*, ByAge>>;

  void note_change(const Users& users, const Name& name);
  void note_volume_change(const Symbol& volume);

  std::map<Name, Listed<Volume>> volumes_;  ///< with no namespace
  std::map<Name, Listed<VolumeClaim>> volume_claims_;
  Users volume_users_;  ///< only pods that have no node
  std::set<Task*, ByAge> stale_users_;
};

}  // namespace muster
