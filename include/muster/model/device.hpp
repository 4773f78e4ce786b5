// What Muster reads of the objects of Dynamic Resource Allocation, resource.k8s.io/v1.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <optional>
#include <vector>

#include "muster/model/constraints.hpp"
#include "muster/model/kinds.hpp"
#include "muster/model/rare.hpp"
#include "muster/model/request.hpp"
#include "muster/model/time.hpp"

namespace muster {

/// CEL expressions, as written. A device must meet all of them.
using Expressions = std::vector<Symbol>;

struct DeviceClass {
  static constexpr Kind kKind = Kind::DeviceClass;
  Symbol name;
  Expressions selectors;
  Symbol extended_resource;
  Time created;  ///< of the classes that name one extended resource, the newest serves it

  friend bool operator==(const DeviceClass&, const DeviceClass&) = default;
};

/// Only those that keep new claims out are read.
struct DeviceTaint {
  Symbol key;
  Symbol value;
  bool evicts = false;  ///< NoExecute, and not NoSchedule

  friend std::strong_ordering operator<=>(const DeviceTaint&, const DeviceTaint&) = default;
};

struct DeviceToleration {
  Symbol key;                   ///< empty for any
  std::optional<Symbol> value;  ///< absent for any
  Symbol effect;                ///< empty for any

  friend std::strong_ordering operator<=>(const DeviceToleration&,
                                          const DeviceToleration&) = default;
};

/// Something that a device has an amount of, with the policy for asking for a part of it.
struct Capacity {
  Symbol name;  ///< as written, so perhaps without its domain
  Quantity value;
  std::optional<Quantity> by_default;
  std::vector<Quantity> valid_values;
  std::optional<Quantity> least;
  std::optional<Quantity> most;
  std::optional<Quantity> step;

  friend std::strong_ordering operator<=>(const Capacity&, const Capacity&) = default;
};
using DeviceCapacities = std::vector<Capacity>;

/// What overlapping devices, such as MIG partitions, have between them, or what one of them uses.
struct CounterSet {
  Symbol name;
  Quantities counters;

  friend bool operator==(const CounterSet&, const CounterSet&) = default;
};

struct Device {
  Symbol name;
  Symbol node;               ///< empty if it is not tied to one node
  Rare<NodeSelector> reach;  ///< the nodes that can then use it; empty for all
  /// By `DOMAIN/NAME`. A value is `'text'`, `8`, `true`, `v1.2.3`, or `?` for any other type.
  Labels attributes;
  Rare<DeviceCapacities> capacity;
  Rare<std::vector<DeviceTaint>> taints;
  Rare<std::vector<CounterSet>> consumes;
  bool shareable = false;  ///< several claims may have it at once

  friend bool operator==(const Device&, const Device&) = default;
};

struct ResourceSlice {
  static constexpr Kind kKind = Kind::ResourceSlice;
  Symbol name;
  Symbol driver;
  Symbol pool;
  std::int64_t generation = 0;
  std::int64_t slices_in_pool = 1;
  std::vector<Device> devices;
  std::vector<CounterSet> counter_sets;

  friend bool operator==(const ResourceSlice&, const ResourceSlice&) = default;
};

struct DeviceTaintRule {
  static constexpr Kind kKind = Kind::DeviceTaintRule;
  Symbol name;
  std::optional<DeviceTaint> taint;  ///< absent if it keeps nobody out, or selects nothing
  // Each of these that is set narrows the devices. Only Kubernetes 1.34 has the last two.
  Symbol driver;
  Symbol pool;
  Symbol device;
  Symbol device_class;
  Expressions selectors;

  friend bool operator==(const DeviceTaintRule&, const DeviceTaintRule&) = default;
};

struct DeviceRequest {
  struct Alternative {
    Symbol name;  ///< empty for `exactly`
    Symbol device_class;
    Expressions selectors;
    std::int64_t count = 1;
    bool all = false;
    Rare<std::vector<DeviceToleration>> tolerations;
    Rare<Quantities> capacity;

    friend std::strong_ordering operator<=>(const Alternative&, const Alternative&) = default;
  };

  Symbol name;
  std::vector<Alternative> alternatives;
  bool admin = false;

  friend std::strong_ordering operator<=>(const DeviceRequest&, const DeviceRequest&) = default;
};

/// The devices of these requests must agree in an attribute, or must all differ in it.
struct DeviceConstraint {
  std::vector<Symbol> requests;  ///< `REQUEST` or `REQUEST/ALTERNATIVE`; empty for all
  Symbol attribute;              ///< with no domain if Muster does not know this kind of constraint
  bool distinct = false;

  friend std::strong_ordering operator<=>(const DeviceConstraint&,
                                          const DeviceConstraint&) = default;
};

struct ClaimSpec {
  std::vector<DeviceRequest> requests;
  Rare<std::vector<DeviceConstraint>> constraints;

  friend std::strong_ordering operator<=>(const ClaimSpec&, const ClaimSpec&) = default;
};

struct Allocation {
  struct Result {
    Symbol request;  ///< `REQUEST`, or `REQUEST/ALTERNATIVE`
    Symbol driver;
    Symbol pool;
    Symbol device;
    Rare<Quantities> consumed;  ///< by a share
    bool is_share = false;
    bool admin = false;

    friend std::strong_ordering operator<=>(const Result&, const Result&) = default;
  };

  std::vector<Result> results;
  std::optional<NodeSelector> nodes;

  friend bool operator==(const Allocation&, const Allocation&) = default;
};

struct ResourceClaim {
  static constexpr Kind kKind = Kind::ResourceClaim;
  Symbol ns;
  Symbol name;
  Symbol resource_version;
  ClaimSpec spec;
  std::optional<Allocation> allocation;
  std::vector<Symbol> reserved_for;  ///< UIDs
  bool ends_with_pod = false;        ///< a pod owns it, or it is being deleted
  /// kube-scheduler made it for a pod's extended resource, which it stands for.
  bool for_extended_resource = false;

  friend bool operator==(const ResourceClaim&, const ResourceClaim&) = default;
};

struct ClaimTemplate {
  static constexpr Kind kKind = Kind::ClaimTemplate;
  Symbol ns;
  Symbol name;
  ClaimSpec spec;

  friend bool operator==(const ClaimTemplate&, const ClaimTemplate&) = default;
};

/// One of a pod's ResourceClaims.
struct DeviceClaimRef {
  Symbol claim;  ///< empty until the claim has been made from its template
  Symbol claim_template;
  bool backs_requests = false;  ///< it is not in the spec: see `for_extended_resource`

  friend bool operator==(const DeviceClaimRef&, const DeviceClaimRef&) = default;
};

/// A request for `deviceclass.resource.kubernetes.io/CLASS` asks for devices of that class.
inline constexpr std::string_view kClassRequestPrefix = "deviceclass.resource.kubernetes.io/";

/// Whether the name, `REQUEST` or `REQUEST/ALTERNATIVE`, means exactly this alternative.
bool is_name_of(const Symbol& name, const DeviceRequest& request,
                const DeviceRequest::Alternative& wanted);
bool tolerates(const DeviceRequest::Alternative& wanted, const DeviceTaint& taint);

/// How much of each of a device's capacities is taken, in their order.
using Consumption = boost::container::small_vector<Quantity, 4>;
/// Absent if even an idle device with these capacities could not serve the request.
std::optional<Consumption> consumption_of(const DeviceCapacities& capacities,
                                          const Quantities& asked);
Consumption consumption_of(const DeviceCapacities& capacities, const Allocation::Result& share);

/// What a part of a device counts as, in thousandths of the whole.
struct DeviceShare {
  Amount room = kDevice;   ///< the mean of its parts, so that shares which fit never sum to more
  Amount quota = kDevice;  ///< its largest part
};
DeviceShare share_of(const DeviceCapacities& capacities, const Consumption& consumption);

}  // namespace muster
