// Which devices a pod can have, where their number does not tell.
#include "device_scene.hpp"

namespace muster::testing {
namespace {

DeviceTaintRule repair_of(std::string_view pool) {
  return {.name = Symbol{"repair"},
          .taint = DeviceTaint{.key = Symbol{"repair"}},
          .pool = Symbol{pool}};
}

PodOf backed_by_claim(const std::string& name, Amount count) {
  return PodOf(name, gpus(count))
      .with(&Pod::claims, Claims{.devices = {{.claim = Symbol{name}, .backs_requests = true}}});
}

ClaimOf as_backing(ClaimOf claim) {
  claim.for_extended_resource = claim.ends_with_pod = true;
  return claim;
}

}  // namespace

TEST_CASE_FIXTURE(Devices, "a plugin's devices and a slice's are different room") {
  const DeviceClass named = class_of(kGpuClass, "gpu");
  settings.device_classes[named.name] = gpu();
  add_node("dra", 4);
  add(NodeOf("plugin", cores(8) + gpus(4)));
  SUBCASE("a claim evicts nobody on a plugin's node") {
    add(PodOf("bystander", gpus(4)).on("plugin").rank(-1), ClaimOf("v", 4).on("dra", 0, {"v"}),
        claiming("v").on("dra"), ClaimOf("p", 4), claiming("p").rank(5));
    wait(1s);
    CHECK(evicted == Names{"v"});
  }
  SUBCASE("a plain request does not wait for an idle DRA node") {
    add(PodOf("v", gpus(4)).on("plugin"), PodOf("p", gpus(4)).rank(5));
    wait(1s);
    CHECK(evicted == Names{"v"});
  }
  SUBCASE("it uses one if the class names its resource") {
    back_plain_requests();
    add(PodOf("v", gpus(4)).on("plugin"), PodOf("p", gpus(4)).rank(5));
    CHECK(place("p") == "dra");
    CHECK(evicted.empty());
  }
  SUBCASE("but not on a node that has the plugin too") {
    back_plain_requests();
    add(SliceOf("plugin", 4), PodOf("v", gpus(4)).on("plugin"), PodOf("p", gpus(1)),
        ClaimOf("c", 4), claiming("c"));
    CHECK(filter("p", {"plugin"}).empty());
    CHECK(filter("c", {"plugin"}) == Names{"plugin"});
  }
}

TEST_CASE_FIXTURE(Devices, "a rule's taint keeps out all but the claims that tolerate it") {
  add_node("n", 2);
  ClaimOf tolerant{"tolerant", 2};
  tolerant.wanted().tolerations = Rare{std::vector{DeviceToleration{.key = Symbol{"repair"}}}};
  add(repair_of("n"), gang_of(claiming("g", "shared"), 2), ClaimOf("shared", 1));
  wait(1s);
  CHECK(group("g").reservations.empty());
  CHECK(free_on("n") == 0);
  SUBCASE("until it goes") {
    remove(Kind::DeviceTaintRule, "repair");
    wait(1s);
    CHECK(group("g").reservations.size() == 2);
  }
  SUBCASE("and those evict for it") {
    add(ClaimOf("v", 1).on("n", 0, {"v"}), claiming("v").on("n"), tolerant,
        claiming("tolerant").rank(5));
    wait(1s);
    CHECK(evicted == Names{"v"});
  }
}

TEST_CASE_FIXTURE(Devices, "a cluster that serves no rules still has its devices counted") {
  add_node("n", 2);
  core().begin_list(Kind::DeviceTaintRule);
  core().end_list(Kind::DeviceTaintRule, now(), false);
  CHECK(free_on("n") == 2);
}

TEST_CASE_FIXTURE(Devices, "partitions and their whole GPU exclude each other") {
  add(NodeOf("n", cores(8)), SliceOf("n", 0).divisible().divisible());
  SUBCASE("a gang reserves none that it cannot get") {
    add(ClaimOf("v", 1).on("n", 0, {"v"}), claiming("v").on("n"), ClaimOf("w", 1).on("n", 3, {"w"}),
        claiming("w").on("n"), ClaimOf("g-0", 1, kMigClass), claiming("g-0").gang("g", 2),
        ClaimOf("g-1", 1, kMigClass), claiming("g-1").gang("g", 2));
    wait(1s);
    CHECK(group("g").reservations.empty());
    CHECK(free_on("n") == 0);
    remove("w");
    remove(Kind::ResourceClaim, "w");
    wait(1s);
    CHECK(group("g").reservations.size() == 2);
  }
  SUBCASE("nobody is evicted where kube-scheduler loses counters to a tainted partition") {
    DeviceTaintRule rule = repair_of("n");
    rule.device = Symbol{"d1"};
    add(rule, DeviceClass{.name = Symbol{"any"}}, PodOf("v", cores(8)).on("n"),
        ClaimOf("p", 1, "any"),
        PodOf("p", cores(1)).with(&Pod::claims, *claiming("p").claims).rank(5));
    wait(1s);
    CHECK(evicted.empty());
    CHECK(says(why_nobody("p"), "guess"));
  }
  SUBCASE("the victims are those of one GPU, and nobody slips into it") {
    const auto half = [&](const std::string& name, int device, int priority) {
      add(ClaimOf(name, 1, kMigClass).on("n", device, {name}),
          claiming(name).on("n").rank(priority));
    };
    half("lowest", 1, -2);
    half("safe", 2, 9);
    half("low", 4, 0);
    add(ClaimOf("p", 1), claiming("p").rank(5));
    wait(1s);
    CHECK(evicted == Names{"low"});
    add(ClaimOf("late", 1, kMigClass), claiming("late").rank(-5));
    CHECK(filter("late").empty());
    finish_terminations();
    remove(Kind::ResourceClaim, "low");
    CHECK(filter("late").empty());
    CHECK(place("p") == "n");
  }
}

TEST_CASE_FIXTURE(Devices, "a share of a GPU costs that fraction of one") {
  add(NodeOf("n", cores(8)), SliceOf("n", 2).shared(90), QueueOf("q").capped(devices(1)));
  for (const std::string name : {"a", "b"}) {
    add(ClaimOf(name, 1).memory(30).on("n", 0, {name}), claiming(name).queue("q").on("n"));
  }
  CHECK(used() == doctest::Approx(0.666));
  add(ClaimOf("third", 1).memory(30), claiming("third").queue("q"), ClaimOf("half", 1).memory(45),
      claiming("half").queue("q"));
  CHECK(filter("half").empty());
  CHECK(says(last_reason, "request 500m, limit 1"));
  CHECK(filter("third") == Names{"n"});
}

TEST_CASE_FIXTURE(Devices, "a share needs its room on one device, and reclaims just that") {
  add(NodeOf("n", cores(8)), SliceOf("n", 2).shared(80), QueueOf("owner").deserving(devices(1)));
  const auto share = [&](const std::string& name, int device, Amount size) {
    add(ClaimOf(name, 1).memory(size).on("n", device, {name}), claiming(name).queue("q").on("n"));
  };
  share("large", 0, 50);
  share("middling", 1, 40);
  share("small", 1, 10);
  add(ClaimOf("p", 1).memory(40), claiming("p").queue("owner"));
  wait(1s);
  CHECK(evicted == Names{"small"});
}

TEST_CASE_FIXTURE(Devices, "a plain request on a shared device takes the default share") {
  back_plain_requests();
  add(NodeOf("n", cores(8)), SliceOf("n", 1).shared(80, 40), QueueOf("q").capped(gpus(1)),
      as_backing(ClaimOf("a", 1).memory(40).on("n", 0, {"a"})),
      backed_by_claim("a", 1).queue("q").on("n"), PodOf("b", gpus(1)).queue("q"));
  CHECK(used() == 0.5);
  CHECK(filter("b") == Names{"n"});
  CHECK(used() == 1);
}

TEST_CASE_FIXTURE(Devices, "the claim behind a plain request counts under every class") {
  back_plain_requests();
  add_node("n", 2);
  add(class_of("alias", "gpu"), as_backing(ClaimOf("v", 2).on("n", 0, {"v"})),
      backed_by_claim("v", 2).queue("q").on("n"), ClaimOf("p", 1, "alias"), claiming("p"));
  CHECK(used() == 2);
  CHECK(filter("p").empty());
  remove("v");
  CHECK(filter("p").empty());
  remove(Kind::ResourceClaim, "v");
  CHECK(filter("p") == Names{"n"});
}

TEST_CASE_FIXTURE(Devices, "a constraint decides who is in the way") {
  add(NodeOf("n", cores(8)), SliceOf("n", 0).more(2, "gpu", "a").more(2, "gpu", "b"));
  DeviceConstraint constraint{.attribute = Symbol{"gpu.nvidia.com/profile"}};
  int second = 2;
  SUBCASE("two alike") {}
  SUBCASE("two that differ") {
    constraint.distinct = true;
    second = 1;
  }
  ClaimOf pair{"p", 2};
  pair.spec.constraints = Rare{std::vector{constraint}};
  add(ClaimOf("v", 1).on("n", 0, {"v"}), claiming("v").on("n"),
      ClaimOf("w", 1).on("n", second, {"w"}), claiming("w").on("n").rank(1), pair,
      claiming("p").rank(5));
  wait(1s);
  CHECK(evicted == Names{"v"});
}

TEST_CASE_FIXTURE(Devices, "a pod does not take the one device that a reservation needs") {
  add(NodeOf("n", cores(8)), SliceOf("n", 0).more(1, "gpu", "rare").more(1, "gpu"),
      ClaimOf("g-0", 1), claiming("g-0").gang("g", 2),
      ClaimOf("g-1", 1).where(attribute_is("profile", "rare")), claiming("g-1").gang("g", 2));
  wait(1s);
  REQUIRE(group("g").reservations.size() == 2);
  CHECK(filter("g-0").empty());
  CHECK(filter("g-1") == Names{"n"});
  CHECK(filter("g-0") == Names{"n"});
}

TEST_CASE_FIXTURE(Devices, "a guess stays with the nodes and pods that it is about") {
  add_node("sure", 1);
  add(NodeOf("odd", cores(8)), ClaimOf("v", 1).on("sure", 0, {"v"}), claiming("v").on("sure"),
      ClaimOf("w", 1).on("odd", 0, {"w"}), claiming("w").on("odd").rank(-1));
  SliceOf odd = SliceOf("odd", 0).more(1, "gpu", "odd");
  ClaimOf claim{"p", 1};
  Names victims{"v"};
  SUBCASE("a selector that cannot be read for some devices") {
    claim.where(Symbol{attribute_is("profile", "whole").str() + " || f(device)"});
  }
  SUBCASE("a pool that is not whole") { odd.slices_in_pool = 2; }
  SUBCASE("another driver's pool that is not whole") {
    SliceOf cards{"odd", 1};
    cards.name = cards.driver = Symbol{"dra.net"};
    cards.slices_in_pool = 2;
    add(cards);
    victims = {"w"};
  }
  add(odd, claim, claiming("p").rank(5));
  wait(1s);
  CHECK(evicted == victims);
}

TEST_CASE_FIXTURE(Devices, "nobody gives up quota for a pod that may not run or may not need it") {
  add_node("n", 8);
  ClaimOf claim{"p", 2};
  Names victims;
  SUBCASE("it is certain") { victims = {"v"}; }
  SUBCASE("its selector cannot be read") { claim.where(Symbol{"f(device)"}); }
  SUBCASE("an alternative costs less") {
    claim.spec.requests.front().alternatives.push_back({.device_class = Symbol{kGpuClass}});
  }
  add(QueueOf("q").capped(devices(2)), ClaimOf("v", 1).on("n", 0, {"v"}),
      claiming("v").queue("q").on("n"), claim, claiming("p").queue("q").rank(5));
  wait(1s);
  CHECK(evicted == victims);
}

TEST_CASE_FIXTURE(Devices, "a claim with too many ways to fail is left to kube-scheduler") {
  SliceOf slice{"n", 0};
  for (int profile = 0; profile < 15; ++profile) {
    slice.more(4, "gpu", std::to_string(profile));
  }
  ClaimOf claim{"p", 16};
  claim.spec.constraints = Rare{std::vector{
      DeviceConstraint{.attribute = Symbol{"gpu.nvidia.com/profile"}, .distinct = true}}};
  add(NodeOf("n", cores(8)), slice, PodOf("v", cores(8)).on("n"), claim,
      PodOf("p", cores(1)).with(&Pod::claims, *claiming("p").claims).rank(5));
  wait(1s);
  CHECK(evicted.empty());
  remove("v");
  CHECK(filter("p") == Names{"n"});
}

TEST_CASE_FIXTURE(Devices, "a request that names a class counts as that class") {
  add_node("n", 3);
  const Resources two{
      {.name = Symbol{std::string{kClassRequestPrefix}.append(kGpuClass)}, .amount = 2}};
  add(PodOf("p", two).queue("q"));
  CHECK(place("p") == "n");
  CHECK(queue("q").status.used == devices(2) + slots(1));
  CHECK(filter(PodOf("over", two)).empty());
}

}  // namespace muster::testing
