#include "api/quotas.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace muster::views {

std::vector<QuotaView> quota_views(const Overview& overview, std::string_view ns) {
  const Symbol everyone{"*"};
  std::unordered_map<Symbol, const QueueView*> by_name;
  std::map<Symbol, std::vector<const QueueView*>> usable;
  for (const QueueView& queue : overview.queues) {
    by_name[queue.name] = &queue;
    for (const auto* namespaces : {&queue.home_of, &queue.spec.namespaces}) {
      for (const Symbol& user : *namespaces) {
        if (ns.empty() || user == everyone || user.view() == ns) {
          usable[user].push_back(&queue);
        }
      }
    }
  }
  const std::vector<const QueueView*> open_to_all = std::move(usable[everyone]);
  usable.erase(everyone);
  if (!ns.empty()) {
    usable.try_emplace(Symbol{ns});
  }

  std::vector<QuotaView> views;
  for (auto& [user, queues] : usable) {
    queues.insert(queues.end(), open_to_all.begin(), open_to_all.end());
    std::set<const QueueView*> with_ancestors;  // in the overview's order
    for (const QueueView* level : queues) {
      while (level != nullptr && with_ancestors.insert(level).second) {
        level = by_name[level->spec.parent];
      }
    }
    for (const QueueView* queue : with_ancestors) {
      views.push_back({.ns = user, .queue = queue});
    }
  }
  return views;
}

}  // namespace muster::views
