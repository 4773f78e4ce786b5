#include "muster/policy/quota/model_quota.hpp"

#include <algorithm>

namespace muster {
namespace {

std::optional<QuotaShortage> shortage_of_amount(const Cache& cache, const Ask& ask,
                                                const Symbol& name, Amount amount) {
  const QuotaAsk& whole = ask.quota;
  const Resources request{{.name = name, .amount = amount}};
  QuotaAsk part{.queue = whole.queue,
                .cluster = whole.cluster,
                .users = whole.users,
                .request = request,
                .mine = whole.mine,
                .alone = request,
                .priority = whole.priority,
                .limit = whole.limit,
                .seniority = whole.seniority,
                .holds_quota = whole.holds_quota && !ask.calls_off_evictions &&
                               whole.mine[name].sum(used_at(Horizon::Now)) >= amount};
  part.extra.fill(request);
  return ask.shortage(cache, part);
}

/// The most that the pods could take of the model. An ask beyond that would lack nodes, not quota.
Amount most_on(const Cache& cache, const Ask& ask, const ModelName& name) {
  return std::min(ask.quota.request[name.resource],
                  cache.queues().cluster().size_in_service[name.name]);
}

void raise_request(QuotaAsk& quota, const Resources& to) {
  const Resources added = excess(to, quota.request);
  for (Resources* amounts :
       {&quota.request, &quota.alone, &quota.extra[Horizon::Now], &quota.extra[Horizon::Later]}) {
    *amounts += added;
  }
}

}  // namespace

std::optional<QuotaShortage> shortage_on(const Cache& cache, const Ask& ask,
                                         const ModelName& name) {
  return shortage_of_amount(cache, ask, name.name, most_on(cache, ask, name));
}

ModelQuota model_quota_of(const Cache& cache, const Ask& ask) {
  ModelQuota quota{.only = ask.model};
  for (const ModelName& name : cache.model_names().all()) {
    const Amount asked = ask.quota.request[name.resource];
    // Pods that are tied to the model have it in their ask already.
    if (ask.quota.request[name.name] == asked) {
      continue;
    }
    const Amount most = most_on(cache, ask, name);
    Amount left = most;
    while (const auto shortage =
               left > 0 ? shortage_of_amount(cache, ask, name.name, left) : std::nullopt) {
      left -= std::max<Amount>(shortage->amount(), 1);
    }
    if (left < most) {
      quota.limited.push_back({.name = name, .amount = std::max<Amount>(left, 0)});
    }
  }
  return quota;
}

Ask on_model(const Cache& cache, Ask ask, const Symbol& model) {
  raise_request(ask.quota, cache.model_names().on(model, ask.quota.request));
  ask.model = model;
  return ask;
}

Ask on_nodes(const Cache& cache, Ask ask, const Assignments& assignments) {
  Resources by_model;
  for (const auto& [task, node] : assignments) {
    by_model += cache.model_names().on(node->model, Cache::plain_charge(*task));
  }
  if (ask.quota.first_level() != nullptr) {
    raise_request(ask.quota, by_model);
  }
  return ask;
}

}  // namespace muster
