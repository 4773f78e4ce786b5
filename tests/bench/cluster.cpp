#include "cluster.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace muster::bench {
namespace {

constexpr std::size_t kPodsPerNode = 30;
constexpr std::size_t kGpuPodsPerNode = 4;
constexpr std::size_t kReplicas = 10;
constexpr std::size_t kZones = 4;
/// The backlog comes in batches of this many pods. Every second batch is a group.
constexpr std::size_t kBatch = 8;

std::size_t scaled(double count, double scale) {
  return static_cast<std::size_t>(std::max(1L, std::lround(count * scale)));
}

std::string node_name(std::size_t place) {
  return fmt::format("worker-{:05}.pool-{}.cluster.example", place, place % kZones);
}
std::string zone_name(std::size_t number) { return fmt::format("zone-{}", number % kZones); }
std::string queue_name(std::size_t place) { return fmt::format("team-{}", place); }
std::string group_name(std::size_t place) { return fmt::format("waiting-{}", place); }
bool lacks_quota(std::size_t batch) { return batch / 2 % 2 == 1; }

}  // namespace

// Queues are in this order: the leaves, their parents, and the queue of newcomers.
Cluster::Cluster(double scale, double backlog_scale, Flavour flavour)
    : flavour_(flavour),
      nodes_(scaled(5000, scale)),
      parents_(scaled(49, scale)),
      leaves_(2 * scaled(225, scale)),
      batches_(2 * scaled(625, backlog_scale)) {}

std::size_t Cluster::count(Kind kind) const {
  switch (kind) {
    case Kind::Node:
      return nodes_;
    case Kind::Namespace:
      return leaves_ + 1;
    case Kind::Pod:
      return (nodes_ * kPodsPerNode) + (flavour_ == Flavour::Suspended ? 0 : batches_ * kBatch);
    case Kind::Job:
      return flavour_ == Flavour::Suspended  ? batches_ * kBatch
             : flavour_ == Flavour::Reserved ? nodes_ + batches_
                                             : 0;
    case Kind::Reservation:
      return flavour_ == Flavour::Reserved ? 100 : 0;
    case Kind::PodGroup:
      return flavour_ == Flavour::Suspended || flavour_ == Flavour::Unlike ? 0 : batches_ / 2;
    case Kind::Queue:
      return leaves_ + parents_ + 1;
    case Kind::Budget:
      return leaves_;
    case Kind::DeviceClass:
      return flavour_ == Flavour::Devices ? 1 : 0;
    case Kind::ResourceSlice:
      return flavour_ == Flavour::Devices ? nodes_ : 0;
    case Kind::ResourceClaim:
      return flavour_ == Flavour::Devices ? nodes_ * kGpuPodsPerNode * 2 : 0;
    default:
      break;
  }
  return 0;
}

std::string Cluster::summary() const {
  return fmt::format("{} nodes, {} running pods of {} bytes, {} queues, {} waiting pods", nodes_,
                     nodes_ * kPodsPerNode, pod_json(gpu_pod(0, 0)).size(), count(Kind::Queue),
                     batches_ * kBatch);
}

std::string Cluster::page(Kind kind, std::size_t first, std::size_t limit) const {
  const std::size_t end = std::min(count(kind), first + limit);
  std::string text =
      fmt::format(R"({{"metadata":{{"resourceVersion":"1","continue":"{}"}},"items":[)",
                  end == count(kind) ? "" : std::to_string(end));
  for (std::size_t place = first; place < end; ++place) {
    text.append(place == first ? "" : ",").append(object(kind, place));
  }
  text += "]}";
  return text;
}

std::string Cluster::object(Kind kind, std::size_t place) const {
  const std::size_t running_pods = nodes_ * kPodsPerNode;
  switch (kind) {
    case Kind::Node:
      return node(place);
    case Kind::Namespace:
      return namespace_json(place < leaves_ ? leaf(place) : newcomer("").ns);
    case Kind::Queue:
      return queue(place, "{}");
    case Kind::Budget:
      return budget_json(leaf(place), fmt::format("serve-{}", place));
    case Kind::Pod:
      return pod_json(place < running_pods ? running(place % nodes_, place / nodes_)
                                           : waiting(place - running_pods));
    case Kind::Job:
      return flavour_ == Flavour::Reserved
                 ? job_of_a_user(place)
                 : suspended_job_json(waiting(place), place / kBatch % 2 == 0 ? kBatch : 1);
    case Kind::Reservation:
      return reservation(place, "{}");
    case Kind::DeviceClass:
      return device_class_json();
    case Kind::ResourceSlice:
      return slice_json(node_name(place));
    case Kind::ResourceClaim:
      return claim_json(gpu_pod(place / 8, place % 8 / 2), place % 2, place % 8);
    default:
      return pod_group(place, "{}");
  }
}

std::string Cluster::node(std::size_t place, std::size_t revision) const {
  return node_json(node_name(place), zone_name(place), revision,
                   flavour_ == Flavour::Devices ? 0 : 8);
}

std::size_t Cluster::limit_of_running(std::size_t node) const {
  return flavour_ == Flavour::Timed || flavour_ == Flavour::Unlike || flavour_ == Flavour::Reserved
             ? (std::size_t{3'000} * 86'400) + (60 * node)
             : 0;
}

std::string Cluster::queue(std::size_t place, std::string_view status) const {
  // A leaf uses about 400 CPUs and 88 GPUs.
  const bool of_newcomers = place == leaves_ + parents_;
  const std::string_view unlimited =
      of_newcomers ? R"({"deserved":{"nvidia.com/gpu":"64"}})" : "{}";
  const std::string spec =
      place >= leaves_
          ? std::string{unlimited}
          : fmt::format(R"({{"parent":"{}","deserved":{{"cpu":"{}","nvidia.com/gpu":"16"}},)"
                        R"("capability":{{"cpu":"{}"}}{}}})",
                        queue_name(leaves_ + (place % parents_)), 50 + (place % 40),
                        place % 2 == 1 ? 100 : 2000,
                        flavour_ == Flavour::Reserved
                            ? R"(,"perUser":{"capability":{"nvidia.com/gpu":"64"}})"
                            : "");
  return queue_json(queue_name(place), spec, status);
}

std::string Cluster::job_of_a_user(std::size_t place) const {
  const bool runs = place < nodes_;
  return job_json(runs ? gpu_pod(place, 0) : waiting((place - nodes_) * kBatch), runs ? 2 : kBatch,
                  fmt::format("user-{}", place % 1'000));
}

/// Five keep some nodes for a team now, and 45 will from next week on. Of the maintenance windows
/// after that, five take every node and 45 a zone.
std::string Cluster::reservation(std::size_t place, std::string_view status) const {
  constexpr std::time_t kDay = 86'400;
  const std::time_t start = now_ + (place < 5 ? 0 : static_cast<std::time_t>(place + 3) * kDay);
  const std::string nodes =
      place < 50        ? fmt::format(R"("nodes":20,"queues":["{}"])", leaf(place))
      : place % 10 == 0 ? R"("evict":true)"
                        : fmt::format(R"("nodeSelector":{{"topology.kubernetes.io/zone":"{}"}})",
                                      zone_name(place));
  return fmt::format(R"({{"metadata":{{"name":"window-{}","resourceVersion":"1"}},)"
                     R"("spec":{{"start":"{:%FT%TZ}","end":"{:%FT%TZ}",{}}},"status":{}}})",
                     place, fmt::gmtime(start), fmt::gmtime(start + (kDay / 2)), nodes, status);
}

std::string Cluster::pod_group(std::size_t place, std::string_view status) const {
  return pod_group_json(waiting_namespace(2 * place), group_name(place), kBatch, status);
}

std::size_t Cluster::place_of(std::string_view name) {
  return std::stoul(std::string{name.substr(name.rfind('-') + 1)});
}

std::string Cluster::leaf(std::size_t number) const { return queue_name(number % leaves_); }

std::string Cluster::waiting_namespace(std::size_t batch) const {
  return leaf((2 * (batch / 4)) + (lacks_quota(batch) ? 1 : 0));
}

std::vector<std::string> Cluster::node_names(std::size_t first, std::size_t count) const {
  std::vector<std::string> names(std::min(count, nodes_));
  std::ranges::generate(names, [&] { return node_name(first++ % nodes_); });
  return names;
}

PodShape Cluster::gpu_pod(std::size_t node, std::size_t which) const {
  // The first two are a group, and the others stand alone.
  const bool member = which < 2;
  const std::string owner = fmt::format("{}-{}", member ? "train" : "serve", node);
  return {.ns = leaf(node),
          .name = fmt::format("{}-worker-{}", owner, which),
          .owner_kind = member ? "Job" : "StatefulSet",
          .owner = owner,
          .group = member ? owner : "",
          .min_member = member ? 2U : 0U,
          .millicores = 4000,
          .gpus = flavour_ == Flavour::Devices ? 0U : 2U,
          .node = node_name(node),
          .limit_seconds = limit_of_running(node),
          .claims = flavour_ == Flavour::Devices};
}

PodShape Cluster::running(std::size_t node, std::size_t slot) const {
  if (slot < kGpuPodsPerNode) {
    return gpu_pod(node, slot);
  }
  const bool daemon = slot == kGpuPodsPerNode;
  const std::size_t set = ((slot * nodes_) + node) / kReplicas;
  const std::string owner = daemon ? "node-agent" : fmt::format("service-{}-7d9f8b6c54", set);
  return {.ns = leaf(daemon ? 1 : set),
          .name = fmt::format("{}-{:05}", owner, node),
          .owner_kind = daemon ? "DaemonSet" : "ReplicaSet",
          .owner = owner,
          .millicores = daemon ? 100 : 500 + (250 * (set % 4)),
          .node = node_name(node),
          .limit_seconds = limit_of_running(set)};
}

PodShape Cluster::waiting(std::size_t place) const {
  const std::size_t batch = place / kBatch;
  const bool unlike = flavour_ == Flavour::Unlike;
  const bool member = batch % 2 == 0 && !unlike;
  const std::size_t shape = member ? batch / 4 : place;
  const std::string owner = member ? group_name(batch / 2) : fmt::format("sweep-{}", batch);
  const bool gated = lacks_quota(batch) && batch / 4 % 2 == 0;
  return {.ns = waiting_namespace(batch),
          .name = fmt::format("{}-task-{}", owner, place % kBatch),
          .owner = owner,
          .group = member ? owner : "",
          .millicores = unlike ? 1000 + place : 1000 + (250 * (shape % 23)),
          .gpus = lacks_quota(batch) ? 0 : 4 + (2 * (shape % 3)),
          .zone = shape % 5 == 0 ? zone_name(shape) : "",
          .refused = !gated,
          .gated = gated,
          .limit_seconds = unlike ? 600 + (place * 7'919 % 86'400)
                           : flavour_ == Flavour::Timed || flavour_ == Flavour::Reserved
                               ? 1'800 * (1 + (batch % 48))
                               : 0};
}

PodShape Cluster::blocked_pod() const {
  PodShape pod = waiting(kBatch);
  pod.name += flavour_ == Flavour::Suspended ? "-0.planned" : "";
  return pod;
}

PodShape Cluster::newcomer(std::string name) const {
  return {.ns = queue_name(leaves_ + parents_),
          .name = std::move(name),
          .owner_kind = "Workflow",
          .owner = "newcomers"};
}

std::vector<PodShape> Cluster::new_group(const std::string& name, std::size_t size) const {
  std::vector<PodShape> members;
  for (std::size_t member = 0; member < size; ++member) {
    PodShape& pod = members.emplace_back(newcomer(fmt::format("{}-member-{}", name, member)));
    pod.owner = pod.group = name;
    pod.min_member = size;
    // A launcher and its workers.
    pod.millicores = member == 0 ? 2000 : 1000;
  }
  return members;
}

std::string filter_body(const PodShape& pod, const std::vector<std::string>& nodes) {
  return fmt::format(R"({{"Pod":{},"Nodes":null,"NodeNames":["{}"]}})", pod_json(pod),
                     fmt::join(nodes, R"(",")"));
}

}  // namespace muster::bench
