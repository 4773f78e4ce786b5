#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "muster/codec/usage_record.hpp"
#include "muster/core/actions.hpp"
#include "muster/kube/api_client.hpp"
#include "muster/kube/watch_recovery.hpp"

// The API's addresses: which call reads each collection and performs each action.
namespace muster::kube {

struct Collection {
  std::string_view label;  ///< for metrics; a literal
  std::string resource;    ///< as RBAC and kubectl name it, such as `queues.muster.scheduler`
  std::string path;
  std::vector<std::string> other_paths;  ///< in other versions, for when `path` is not served
  std::string field_selector;
  std::string label_selector;
  Served served = Served::Always;
};

Collection collection_of(Kind kind);
Collection lease_collection(std::string_view ns, std::string_view name);

ApiRequest list_request(const Collection& collection, std::size_t limit,
                        std::string_view continue_token);
/// The server ends the watch after `lasting`, so a longer silence is a fault.
ApiRequest watch_request(const Collection& collection, std::string_view resource_version,
                         Duration lasting);

ApiRequest list_records_request(const codec::RecordFilter& filter, std::size_t limit,
                                std::string_view continue_token);
ApiRequest put_record_request(const codec::UsageRecord& record);
ApiRequest erase_records_request(const codec::RecordFilter& filter);

/// For any action but `AnswerBind` and `Note`. `host` is the instance that reports an Event.
/// Throws `std::invalid_argument` for a name that would reach another object's path.
ApiRequest action_request(const Action& action, std::string_view host, Time now);
/// What to send if `request` is answered 404. Volcano's own CRD has no status subresource, so
/// there the status is patched on the object.
std::optional<ApiRequest> fallback_request(const Action& action, ApiRequest request);

/// The second call of an action that takes two, given the answer to the first.
std::optional<ApiRequest> sequel_request(const Action& action, std::string_view answer);

}  // namespace muster::kube
