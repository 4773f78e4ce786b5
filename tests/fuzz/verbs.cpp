#include "muster/codec/verbs.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>

#include "harness.hpp"
#include "muster/codec/webhook.hpp"

namespace muster::fuzzing {
namespace {

void require_json(const std::string& reply) {
  boost::system::error_code error;
  boost::json::parse_options options;
  options.max_depth = codec::kMaxNesting;
  boost::json::parse(reply, error, {}, options);
  require(!error, "a reply is valid JSON");
}

void answer(const codec::NodesRequest& request, std::string_view any_bytes) {
  require((*request.pod.request)[pods_resource()] == 1 &&
              std::ranges::all_of(*request.pod.request,
                                  [](const Resources::Entry& entry) { return entry.amount > 0; }),
          "a request is positive and takes one pods slot");
  FilterAnswer verdicts{.reasons = {std::string{any_bytes.substr(any_bytes.size() / 2, 16)}}};
  for (std::size_t node = 0; node < request.nodes.size(); ++node) {
    if (node % 2 == 0) {
      verdicts.passed.push_back(node);
    } else {
      verdicts.refused.push_back({.node = node});
    }
  }
  require_json(codec::encode_filter_reply(request, verdicts));
  require_json(codec::encode_prioritize_reply(request, {10}));
}

}  // namespace

void fuzz(std::string_view input) {
  if (const auto request = decoded([&] { return codec::decode_nodes_request(input); })) {
    answer(*request, input);
  }
  if (const auto request = decoded([&] { return codec::decode_preempt_request(input); })) {
    require_json(codec::encode_preempt_reply({.nodes = request->offered}));
  }
  if (const auto request = decoded([&] { return codec::decode_bind_request(input); })) {
    require(!request->pod.name.empty() && !request->pod.ns.empty() && !request->node.empty(),
            "a bind names a pod and a node");
  }
  if (const auto review = decoded([&] { return codec::decode_review(input); })) {
    require_json(codec::encode_review_reply(*review, {.add_gate = true}));
  }
  require_json(codec::encode_error(input));
}

}  // namespace muster::fuzzing
