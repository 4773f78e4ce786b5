// Quota by accelerator model, for pods whose model depends on the node that they get.
#pragma once

#include "muster/policy/ask.hpp"
#include "muster/policy/fit/placing.hpp"

namespace muster {

/// The models of which the queue cannot give the pods all that they ask for.
ModelQuota model_quota_of(const Cache& cache, const Ask& ask);
/// The limit that the pods would pass if they all went to this model.
std::optional<QuotaShortage> shortage_on(const Cache& cache, const Ask& ask, const ModelName& name);
/// The same question for one model alone.
Ask on_model(const Cache& cache, Ask ask, const Symbol& model);
/// The same question, with the pods counted under the models of these nodes.
Ask on_nodes(const Cache& cache, Ask ask, const Assignments& assignments);

}  // namespace muster
