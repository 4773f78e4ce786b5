#pragma once

#include <array>
#include <cstddef>
#include <ctime>
#include <string>
#include <string_view>
#include <vector>

#include "manifests.hpp"
#include "muster/model/object.hpp"

namespace muster::bench {

inline constexpr std::size_t kPageSize = 500;
inline constexpr std::array kKinds{Kind::Node,          Kind::Namespace,     Kind::Queue,
                                   Kind::PodGroup,      Kind::Budget,        Kind::Job,
                                   Kind::Pod,           Kind::DeviceClass,   Kind::ResourceSlice,
                                   Kind::ResourceClaim, Kind::ClaimTemplate, Kind::Reservation};

enum class Flavour : std::uint8_t {
  Plain,
  Timed,      ///< every pod has a time limit
  Devices,    ///< the GPUs are DRA devices, and each one in use has a claim of its own
  Unlike,     ///< as `Timed`, and no two waiting pods have the same size or limit
  Reserved,   ///< as `Timed`, with 1,000 users who have limits, and 100 Reservations
  Suspended,  ///< the backlog is Jobs that have no pods, as many as it otherwise has pods
};

/// A cluster whose objects are computed from their positions, so that it takes no memory.
///
/// Each node runs 30 pods, which leave it spare CPUs and no GPU. Half of the backlog lacks GPUs,
/// and half lacks quota. All of these pods have one priority, and every queue is above what it
/// deserves, so nothing can be placed, preempted or reclaimed.
class Cluster {
 public:
  /// At 1 and 1: 5,000 nodes, 150,000 running pods, 500 queues, and 10,000 waiting pods.
  Cluster(double scale, double backlog_scale, Flavour flavour = Flavour::Plain);

  [[nodiscard]] std::size_t nodes() const { return nodes_; }
  [[nodiscard]] std::size_t count(Kind kind) const;
  [[nodiscard]] std::string summary() const;

  /// Its continue token is the position of the next page.
  [[nodiscard]] std::string page(Kind kind, std::size_t first, std::size_t limit) const;
  [[nodiscard]] std::string queue(std::size_t place, std::string_view status) const;
  [[nodiscard]] std::string pod_group(std::size_t place, std::string_view status) const;
  [[nodiscard]] std::string reservation(std::size_t place, std::string_view status) const;
  [[nodiscard]] std::string node(std::size_t place, std::size_t revision = 0) const;
  /// The position of a queue, a PodGroup or a Reservation.
  static std::size_t place_of(std::string_view name);

  /// `count` names, or all there are, starting at node `first` and wrapping round.
  [[nodiscard]] std::vector<std::string> node_names(std::size_t first, std::size_t count) const;
  /// A running pod with two GPUs, which is too few for any pod that waits. `which` is 0 to 3.
  [[nodiscard]] PodShape gpu_pod(std::size_t node, std::size_t which) const;
  /// A pod of the backlog that stands alone and lacks GPUs.
  [[nodiscard]] PodShape blocked_pod() const;
  /// A new pod that fits every node, in a queue that has no limit and deserves 64 GPUs.
  [[nodiscard]] PodShape newcomer(std::string name) const;
  [[nodiscard]] std::vector<PodShape> new_group(const std::string& name, std::size_t size) const;
  [[nodiscard]] std::string object(Kind kind, std::size_t place) const;

 private:
  [[nodiscard]] std::string job_of_a_user(std::size_t place) const;
  /// Long enough that no running pod is past it.
  [[nodiscard]] std::size_t limit_of_running(std::size_t node) const;
  [[nodiscard]] std::string leaf(std::size_t number) const;
  [[nodiscard]] std::string waiting_namespace(std::size_t batch) const;
  [[nodiscard]] PodShape running(std::size_t node, std::size_t slot) const;
  [[nodiscard]] PodShape waiting(std::size_t place) const;

  Flavour flavour_;
  std::size_t nodes_;
  std::size_t parents_;
  std::size_t leaves_;  ///< an even number: the odd ones are out of quota
  std::size_t batches_;
  std::time_t now_ = std::time(nullptr);
};

/// The body of a filter or prioritize call.
std::string filter_body(const PodShape& pod, const std::vector<std::string>& nodes);

}  // namespace muster::bench
