#include "model_quota.hpp"

#include <algorithm>

namespace muster {
namespace {

std::optional<QuotaShortage> shortage_of_amount(const Cache& cache, const Ask& ask,
                                                const Symbol& name, Amount amount) {
  const QuotaAsk& whole = ask.quota;
  const Resources request{{.name = name, .amount = amount}};
  QuotaAsk part{
      .queue = whole.queue,
      .request = request,
      .mine = whole.mine,
      .alone = request,
      .priority = whole.priority,
      .limit = whole.limit,
      .seniority = whole.seniority,
      .holds_quota = whole.holds_quota && whole.mine[name].sum(used_at(Horizon::Now)) >= amount};
  part.extra.fill(request);
  if (ask.outlook != Outlook::Empty) {
    return ask.shortage(cache, part);
  }
  const auto shortage = first_shortage(part);
  return shortage && shortage->refusal.rule == Rule::NeverFitsQuota ? shortage : std::nullopt;
}

}  // namespace

std::optional<QuotaShortage> shortage_on(const Cache& cache, const Ask& ask,
                                         const ModelName& name) {
  return shortage_of_amount(cache, ask, name.name, ask.quota.request[name.resource]);
}

ModelQuota model_quota_of(const Cache& cache, const Ask& ask) {
  ModelQuota quota{.only = ask.model};
  for (const ModelName& name : cache.model_names().all()) {
    const Amount asked = ask.quota.request[name.resource];
    // Pods that are tied to the model have it in their ask already.
    if (ask.quota.request[name.name] == asked) {
      continue;
    }
    Amount left = asked;
    while (const auto shortage =
               left > 0 ? shortage_of_amount(cache, ask, name.name, left) : std::nullopt) {
      left -= std::max<Amount>(shortage->amount(), 1);
    }
    if (left < asked) {
      quota.limited.push_back({.name = name, .amount = std::max<Amount>(left, 0)});
    }
  }
  return quota;
}

Ask on_model(const Cache& cache, Ask ask, const Symbol& model) {
  QuotaAsk& quota = ask.quota;
  const Resources added = excess(cache.model_names().on(model, quota.request), quota.request);
  for (Resources* amounts :
       {&quota.request, &quota.alone, &quota.extra[Horizon::Now], &quota.extra[Horizon::Later]}) {
    *amounts += added;
  }
  ask.model = model;
  return ask;
}

}  // namespace muster
