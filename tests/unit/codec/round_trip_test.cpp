#include <array>
#include <random>
#include <set>

#include "muster/codec/snapshot.hpp"
#include "muster/codec/timestamp.hpp"
#include "muster/model/quantity.hpp"
#include "support.hpp"

namespace muster::testing {
namespace {

Rare<WorkloadMemory> some_memory(int parts) {
  const Time time{Duration{1'700'000'000'123}};
  WorkloadMemory memory;
  if (parts > 0) {
    memory.wait = {.since = time,
                   .backs_off_until = time,
                   .starved_at = time,
                   .failures = 2,
                   .lost_rooms = 1,
                   .failed_pods = UINT64_MAX,
                   .first_absent = "pod \"a\"",
                   .ban = {{.pods = 7, .nodes = UINT64_MAX - 1, .node_count = 3}}};
  }
  if (parts > 1) {
    memory.eviction = {.job = Symbol{"Job/a"},
                       .at = time,
                       .cause = Symbol{"overrun"},
                       .queue = Symbol{"q"},
                       .beneficiary = Symbol{"b"},
                       .chain = {Symbol{"c"}, Symbol{"b"}},
                       .lost_nodes = {Symbol{"n"}},
                       .passed_limit = std::chrono::hours{2},
                       .submission = Symbol{"s"}};
    memory.goes_with = {.breaker = Symbol{"p"}, .at = time, .cause = Symbol{"reclaim"}};
  }
  return Rare{memory};
}

/// Makes any value that a decoder could have made.
class Maker {
 public:
  explicit Maker(std::uint64_t seed) : random_(seed) {}

  Object object() {
    switch (below(17)) {
      case 16:
        return DeviceTaintRule{name(), maybe(device_taint()), text(), text(), text(),
                               text(), several(&Maker::name)};
      case 15:
        return reservation();
      case 0:
        return Node{name(), labels(), several(&Maker::taint), amounts(1), several(&Maker::name),
                    {},     flag()};
      case 1:
        return Namespace{name(), labels()};
      case 2:
        return Budget{name(), name(), maybe(selector()), below(5), flag()};
      case 3:
        return group();
      case 4:
        return queue();
      case 5:
        return Job{name(),          name(),   name(),   time(), below(9),
                   maybe(below(9)), below(9), below(9), flag()};
      case 6:
        return PriorityClass{name(), below(100), flag()};
      case 7:
        return Volume{name(), maybe(several(&Maker::node_term))};
      case 8:
        return VolumeClaim{name(), name(), text()};
      case 9:
        return DeviceClass{name(), several(&Maker::name), text(), time()};
      case 10:
        return ResourceSlice{name(),
                             name(),
                             name(),
                             below(9),
                             1 + below(9),
                             several(&Maker::device),
                             several(&Maker::counter_set)};
      case 11:
        return ResourceClaim{
            name(),
            name(),
            text(),
            claim_spec(),
            maybe(Allocation{several(&Maker::result), maybe(several(&Maker::node_term))}),
            several(&Maker::name),
            flag(),
            flag()};
      case 12:
        return ClaimTemplate{name(), name(), claim_spec()};
      default:
        return pod();
    }
  }

  /// Of any size, and often round.
  Amount amount() {
    constexpr std::array<Amount, 4> kRound{1, 1000, 1 << 20, 1'000'000'000};
    const Amount any = random_() >> (1 + below(63));
    return any - (any % kRound.at(random_() % kRound.size()));
  }

  Symbol resource() {
    constexpr std::array kNames{"cpu", "memory", "hugepages-2Mi", "nvidia.com/gpu"};
    return Symbol{kNames.at(random_() % kNames.size())};
  }

 private:
  int below(unsigned limit) { return static_cast<int>(random_() % limit); }
  bool flag() { return below(2) == 1; }
  Time time() { return Time{Duration{random_() % 4'000'000'000'000}}; }

  template <typename Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(below(static_cast<unsigned>(last) + 1));
  }

  template <typename Value>
  std::optional<Value> maybe(Value value) {
    return flag() ? std::optional{std::move(value)} : std::nullopt;
  }

  template <typename Value>
  std::vector<Value> several(Value (Maker::*make)()) {
    std::vector<Value> values;
    for (int count = below(3); count > 0; --count) {
      values.push_back((this->*make)());
    }
    return values;
  }

  Symbol name() {
    constexpr std::array kNames{"a", "env", "Pod", "null", "1.10", "default", "x/y~", "\"\\\n é"};
    return Symbol{kNames.at(random_() % kNames.size())};
  }
  Symbol text() { return flag() ? name() : Symbol{}; }

  Labels labels() {
    const std::vector<Symbol> keys = several(&Maker::name);
    Labels made;
    for (const Symbol& key : std::set<Symbol>{keys.begin(), keys.end()}) {
      made.push_back({key, text()});
    }
    return made;
  }

  Resources amounts(Amount least) {
    Resources made;
    for (const Symbol& name : several(&Maker::resource)) {
      const Amount step = is_extended(name) ? kDevice : 1;
      made.set(name, std::max(least, amount() / step) * step);
    }
    return made;
  }

  template <typename Value>
  static std::vector<Value> sorted(std::vector<Value> values) {
    std::ranges::sort(values);
    return values;
  }

  Requirement requirement() { return {name(), up_to(Operator::Lt), sorted(several(&Maker::text))}; }
  Selector selector() { return several(&Maker::requirement); }
  NodeTerm node_term() { return {selector(), selector()}; }
  PreferredNodes preferred() { return {1 + below(100), node_term()}; }
  Taint taint() { return {name(), text(), static_cast<TaintEffect>(1 + below(3))}; }
  Toleration toleration() {
    return {text(), text(), up_to(Tolerates::Greater), up_to(TaintEffect::NoExecute)};
  }
  HostPort host_port() { return {1 + below(65535), name(), text()}; }

  PodTerm pod_term() {
    return flag() ? PodTerm{selector(), several(&Maker::name), selector(), name()}
                  : PodTerm{selector(), {name()}, std::nullopt, name()};
  }
  PodTerm anti_affinity() {
    PodTerm term = pod_term();
    term.topology_key = Symbol{"kubernetes.io/hostname"};
    return term;
  }

  PreferredPods sought() { return {1 + below(100), pod_term()}; }
  PreferredPods shunned() { return {-1 - below(100), pod_term()}; }
  std::vector<SpreadRule> spread(const Symbol& ns) {
    const SpreadRule rule{
        {selector(), {ns}, std::nullopt, name()}, 1 + below(3), 1 + below(3), flag(), flag()};
    return {static_cast<std::size_t>(below(2)), rule};
  }
  PodPreferences preferences(const Symbol& ns) {
    PodPreferences made{several(&Maker::sought), spread(ns)};
    std::ranges::copy(several(&Maker::shunned), std::back_inserter(made.affinity));
    return made;
  }

  Constraints constraints(const Symbol& ns) {
    Selector exact;
    for (const auto& [key, value] : labels()) {
      exact.push_back({key, Operator::In, {value}});
    }
    return {
        exact,
        maybe(several(&Maker::node_term)),
        several(&Maker::preferred),
        several(&Maker::toleration),
        several(&Maker::anti_affinity),
        sorted(several(&Maker::host_port)),
        flag() ? std::vector{Symbol{"UserNamespacesHostNetworkSupport"}} : std::vector<Symbol>{},
        Rare{DomainRules{several(&Maker::pod_term), several(&Maker::pod_term), spread(ns)}},
        Rare{preferences(ns)}};
  }

  Quantity quantity() { return {amount() * (flag() ? 1 : 1'000'000'000)}; }
  Quantities quantities() { return flag() ? Quantities{{name(), quantity()}} : Quantities{}; }
  CounterSet counter_set() { return {name(), quantities()}; }
  DeviceTaint device_taint() { return {name(), text(), flag()}; }
  DeviceToleration device_toleration() { return {text(), maybe(text()), text()}; }
  DeviceConstraint device_constraint() { return {several(&Maker::name), name(), flag()}; }
  Device device() {
    constexpr std::array kValues{"'gpu'", "''", "-8", "true", "false", "v1.2.3", "?"};
    const Capacity capacity{name(),
                            quantity(),
                            maybe(quantity()),
                            several(&Maker::quantity),
                            maybe(quantity()),
                            maybe(quantity()),
                            maybe(quantity())};
    return {name(),
            text(),
            Rare{several(&Maker::node_term)},
            {{Symbol{"a/b"}, Symbol{kValues.at(random_() % kValues.size())}}},
            Rare{flag() ? DeviceCapacities{capacity} : DeviceCapacities{}},
            Rare{several(&Maker::device_taint)},
            Rare{several(&Maker::counter_set)},
            flag()};
  }
  DeviceRequest::Alternative alternative() {
    return {name(),
            name(),
            several(&Maker::name),
            1 + below(8),
            flag(),
            Rare{several(&Maker::device_toleration)},
            Rare{quantities()}};
  }
  DeviceRequest device_request() {
    DeviceRequest::Alternative exact = alternative();
    exact.name = {};
    return flag() ? DeviceRequest{name(), {exact}, flag()}
                  : DeviceRequest{name(), several(&Maker::alternative)};
  }
  ClaimSpec claim_spec() {
    return {several(&Maker::device_request), Rare{several(&Maker::device_constraint)}};
  }
  Allocation::Result result() {
    return {name(), name(), name(), name(), Rare{quantities()}, flag(), flag()};
  }
  DeviceClaimRef claim_ref() { return {text(), text()}; }

  Pod pod() {
    Pod made{.uid = name().str(), .name = name().str()};
    made.ns = name();
    made.labels = Rare{labels()};
    made.group_annotation = text();
    made.min_member = maybe(text());
    made.time_limit = maybe(text());
    made.active_deadline = maybe<Duration>(std::chrono::seconds{1 + below(999)});
    made.controller = flag() ? Owner{name(), name(), name()} : Owner{};
    made.owner_pod = made.controller.kind.view() == "Pod" ? name() : text();
    made.created = time();
    made.deletion = maybe(time());
    made.scheduler = name();
    made.node = text();
    made.nominated_node = text();
    made.request = Rare{amounts(1)};
    set_request(made, pods_resource(), 1);
    made.constraints = Rare{constraints(made.ns)};
    made.topology = Rare{Topology{maybe(text()), maybe(text()), maybe(text())}};
    Claims claims{several(&Maker::name), several(&Maker::claim_ref)};
    if (flag()) {
      claims.devices.push_back({.claim = name(), .backs_requests = true});
    }
    made.claims = Rare{claims};
    made.priority = static_cast<std::int32_t>(random_());
    made.phase = up_to(PodPhase::Failed);
    for (bool* field : {&made.mirror, &made.never_preempts, &made.gated, &made.gated_by_other,
                        &made.unschedulable, &made.disrupted, &made.ready, &made.failed_launch}) {
      *field = flag();
    }
    made.bound_at = made.unschedulable ? std::nullopt : maybe(time());
    made.grace_period = std::chrono::seconds{below(60)};
    made.started_with = below(3);
    made.started_in = Symbol{below(2) == 0 ? "" : "team"};
    made.memory = some_memory(below(3));
    made.controls =
        Rare{made.controller.kind.empty() ? Controls{text(), text(), maybe(text())} : Controls{}};
    made.problem = text();
    return made;
  }

  PodGroup group() {
    const bool volcano = flag();
    PodGroup made{volcano ? GroupApi::Volcano : GroupApi::SchedulerPlugins, name(), name(),
                  name().str(), time()};
    made.spec = {1 + below(100), amounts(1), maybe<Duration>(std::chrono::seconds{1 + below(100)}),
                 text()};
    made.spec.queue_is_implicit = volcano && made.spec.queue.view() == "default" && flag();
    made.spec.problem = text().str();
    made.spec.has_network_topology = volcano && flag();
    made.spec.priority_class = volcano ? text() : Symbol{};
    made.status = {maybe(up_to(volcano ? GroupPhase::Finished : GroupPhase::Failed)), below(9),
                   below(9), below(9)};
    return made;
  }

  WrittenDuration duration() {
    const int minutes = 1 + below(500);
    return {std::chrono::minutes{minutes}, Symbol{std::to_string(minutes) + "m"}};
  }

  NodeReservation reservation() {
    const auto written = [&] {
      const Time at = time();
      return WrittenTime{at, Symbol{codec::format_time(at)}};
    };
    NodeReservation made{name(), time()};
    made.spec = {written(), written(), labels(),    maybe(1 + below(9)),
                 {name()},  flag(),    text().str()};
    made.status = {
        maybe(up_to(ReservationPhase::Invalid)), text().str(), {name()}, {name()}, {name()}};
    return made;
  }

  Queue queue() {
    Queue made{name(), text()};
    made.spec = {text(),
                 amounts(0),
                 amounts(0),
                 amounts(0),
                 amounts(0),
                 several(&Maker::name),
                 flag(),
                 flag(),
                 up_to(QueueMode::Draining),
                 maybe(up_to(Placement::Pack)),
                 maybe(below(100) - 50),
                 maybe(duration()),
                 maybe(duration()),
                 maybe(duration()),
                 0.25 * (1 + below(8)),
                 text().str()};
    made.status = {maybe(flag()), text().str(), {},         amounts(1),
                   amounts(1),    amounts(1),   below(1000)};
    made.status.over_time = {
        {{resource(), 0.5 * (1 + below(99))}}, {{resource(), 0.125}}, maybe(time())};
    made.status.used.add(made.status.allocated, 1 + below(1000));
    return made;
  }

  std::mt19937_64 random_;
};

TEST_CASE("a snapshot reads back to equal objects, as JSON and as YAML") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Maker maker{seed};
    std::vector<Object> objects;
    codec::SnapshotWriter writer;
    std::string text;
    while (objects.size() < seed % 8) {
      writer.write(objects.emplace_back(maker.object()), text);
    }
    writer.finish(text);
    CAPTURE(text);
    REQUIRE(codec::decode_snapshot(text) == objects);
    REQUIRE(codec::decode_snapshot("---\n" + text) == objects);
  }
}

TEST_CASE("a formatted amount parses back to itself") {
  Maker maker{1};
  for (int round = 0; round < 5000; ++round) {
    const Symbol resource = maker.resource();
    const Amount amount = maker.amount();
    const std::string text = format_amount(resource, amount);
    CAPTURE(text);
    REQUIRE((to_amount(resource, parse_quantity(text).value(), Rounding::Down) == amount));
  }
}

}  // namespace
}  // namespace muster::testing
