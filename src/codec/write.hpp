#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "muster/model/object.hpp"
#include "words.hpp"

// Model values to JSON.
namespace muster::codec {

namespace json = boost::json;

/// Always valid UTF-8, whatever bytes the strings hold.
std::string json_text(const json::value& value);

json::value write_symbol(const Symbol& symbol);
json::object write_labels(const Labels& labels);
json::object write_resources(const Resources& resources);
json::object write_figures(const Figures& figures);
json::object write_queue_spec(const QueueSpec& spec);
json::object write_queue_status(const QueueStatus& status);
json::object write_reservation_status(const NodeReservationStatus& status);
json::object write_group_status(GroupApi api, const GroupStatus& status);
/// The least Kubernetes object that reads back as this one.
json::object write_object(const Object& object);

/// Empty if it is not set.
inline std::string_view text_of(const std::optional<WrittenDuration>& duration) {
  return duration ? duration->text.view() : std::string_view{};
}

template <typename Range, typename Write>
json::array write_each(const Range& values, Write write) {
  json::array list;
  list.reserve(values.size());
  for (const auto& value : values) {
    list.emplace_back(write(value));
  }
  return list;
}

// With one element, a braced list is ambiguous.
json::array list_of(json::object item);
template <typename Value>
json::object object_of(std::string_view key, Value&& value) {
  json::object object;
  object.emplace(key, std::forward<Value>(value));
  return object;
}

/// Leaves out an empty string, list or object.
void put_value(json::object& object, std::string_view key, json::value value);
template <typename Value>
void put(json::object& object, std::string_view key, Value&& value) {
  put_value(object, key, json::value(std::forward<Value>(value)));
}

// The parts that several kinds share.

/// Stands for a name that the model does not keep.
inline constexpr std::string_view kUnknown = "unknown";

json::object header(Kind kind, json::object metadata);
json::object named(std::string_view name, const Symbol& ns = {}, const Labels& labels = {});
/// A list of owner references.
json::array write_controller(const Owner& controller);
json::object policy_on_disruption(std::string_view action);
void put_controls(json::object& annotations, const Controls& controls);
void put_problem(json::object& metadata, const std::string& problem);
json::object write_requirement(const Requirement& requirement);
json::object write_selector(const Selector& selector);

template <typename TaintOrToleration>
json::object write_taint(const TaintOrToleration& taint) {
  json::object object;
  put(object, "key", taint.key.view());
  put(object, "value", taint.value.view());
  put(object, "effect", word_for(kEffects, taint.effect));
  return object;
}

json::object write_node_affinity(const NodeSelector& affinity);
json::object write_kind(const DeviceClass& device_class);
json::object write_kind(const ResourceSlice& slice);
json::object write_kind(const DeviceTaintRule& rule);
json::object write_kind(const ResourceClaim& claim);
json::object write_kind(const ClaimTemplate& claim_template);
void put_claim_refs(json::object& spec, json::object& status,
                    const std::vector<DeviceClaimRef>& refs);
void put_scale_down_marks(json::object& annotations, ScaleDownMarks marks);
json::object write_pod(const Pod& pod);
json::object write_kind(const OrderPart& part);

}  // namespace muster::codec
