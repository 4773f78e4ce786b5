#pragma once

#include <string>

#include "muster/codec/delegation.hpp"
#include "muster/kube/api_client.hpp"

// What the views ask of the API server. Each call blocks, and throws `std::runtime_error` with the
// reason if it gets no usable answer.
namespace muster::kube {

codec::FrontProxy read_front_proxy(ApiConnection& connection);
/// `review` is from `codec::encode_access_review`.
bool review_access(ApiConnection& connection, const std::string& review);
codec::PodAddress read_pod_address(ApiConnection& connection, const std::string& ns,
                                   const std::string& name);

}  // namespace muster::kube
