#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "muster/codec/error.hpp"
#include "muster/core/verbs.hpp"

// The extender verbs. Top-level keys match in any case, and null is the same as absent.
// No result refers to the body that it was decoded from.
namespace muster::codec {

/// kube-scheduler sends names if the extender is `nodeCacheCapable`, else whole objects.
enum class WireForm : std::uint8_t { Names, Objects };

/// A filter or prioritize request. `pod` may be moved out before the reply is encoded.
struct NodesRequest {
  Pod pod;
  WireForm form = WireForm::Names;
  std::vector<std::string_view> nodes;  ///< in the order offered, each once; points into `storage`
  std::vector<std::string> objects;     ///< for `WireForm::Objects`, the JSON of each of `nodes`
  std::shared_ptr<const void> storage;
};

struct PreemptRequest {
  Pod pod;
  std::vector<Victims> offered;  ///< a candidate may have no victims
};

NodesRequest decode_nodes_request(std::string_view body);
PreemptRequest decode_preempt_request(std::string_view body);
/// The UID may be empty, which makes the call a dry run.
BindRequest decode_bind_request(std::string_view body);

/// In the request's form.
std::string encode_filter_reply(const NodesRequest& request, const FilterAnswer& answer);
/// Lists every node; one that `scores` does not reach gets 0.
std::string encode_prioritize_reply(const NodesRequest& request, const Scores& scores);
std::string encode_preempt_reply(const PreemptAnswer& answer);
/// An empty error is success.
std::string encode_bind_reply(std::string_view error);

}  // namespace muster::codec
