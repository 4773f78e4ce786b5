// What Muster reads of the objects of Dynamic Resource Allocation, resource.k8s.io/v1.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "muster/model/constraints.hpp"
#include "muster/model/kinds.hpp"

namespace muster {

/// CEL expressions, as written. A device must meet all of them.
using Expressions = std::vector<Symbol>;

struct DeviceClass {
  static constexpr Kind kKind = Kind::DeviceClass;
  Symbol name;
  Expressions selectors;
  Symbol extended_resource;

  friend bool operator==(const DeviceClass&, const DeviceClass&) = default;
};

struct Device {
  enum class Use : std::uint8_t {
    Whole,
    Partition,  ///< it overlaps other devices, which Muster cannot tell apart
    Shared,     ///< several claims may have it at once
    Tainted,
  };

  Symbol name;
  Symbol node;  ///< empty if it is not tied to one node
  /// By `DOMAIN/NAME`. A value is written as in CEL, so a string has quotes: `'gpu'`, `8`, `true`.
  Labels attributes;
  Use use = Use::Whole;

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

  friend bool operator==(const ResourceSlice&, const ResourceSlice&) = default;
};

struct DeviceRequest {
  struct Alternative {
    Symbol name;  ///< empty for `exactly`
    Symbol device_class;
    Expressions selectors;
    std::int64_t count = 1;
    bool all = false;
    bool tolerates = false;  ///< it has tolerations

    friend bool operator==(const Alternative&, const Alternative&) = default;
  };

  Symbol name;
  std::vector<Alternative> alternatives;
  bool admin = false;

  friend bool operator==(const DeviceRequest&, const DeviceRequest&) = default;
};

struct ClaimSpec {
  std::vector<DeviceRequest> requests;
  /// It has `constraints` or asks for capacity, so enough matching devices may still not do.
  bool has_conditions = false;

  friend bool operator==(const ClaimSpec&, const ClaimSpec&) = default;
};

struct Allocation {
  struct Result {
    Symbol request;  ///< `REQUEST`, or `REQUEST/ALTERNATIVE`
    Symbol driver;
    Symbol pool;
    Symbol device;
    bool admin = false;

    friend bool operator==(const Result&, const Result&) = default;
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
  /// kube-scheduler made it for a pod's extended resource, which is counted already.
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

/// An entry of a pod's `spec.resourceClaims`.
struct DeviceClaimRef {
  Symbol claim;  ///< empty until the claim has been made from its template
  Symbol claim_template;

  friend bool operator==(const DeviceClaimRef&, const DeviceClaimRef&) = default;
};

/// A request for `deviceclass.resource.kubernetes.io/CLASS` asks for devices of that class.
inline constexpr std::string_view kClassRequestPrefix = "deviceclass.resource.kubernetes.io/";

}  // namespace muster
