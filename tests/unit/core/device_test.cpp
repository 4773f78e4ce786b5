#include "device_scene.hpp"

namespace muster::testing {

TEST_CASE_FIXTURE(Devices, "a class of any name is an accelerator if its driver makes those") {
  add(class_of("fast", "gpu"));
  CHECK(core().accelerators().count_in(devices(1, "fast")) == 1);
  for (const std::string driver :
       {"dra.net", "efa.networking.k8s.aws", "compute-domain.nvidia.com"}) {
    add(DeviceClass{.name = Symbol{driver},
                    .selectors = {Symbol{"device.driver == '" + driver + "'"}}});
    CHECK(core().accelerators().count_in(devices(1, driver)) == 0);
  }
}

TEST_CASE_FIXTURE(Devices, "a node has the devices of its pools' newest generation, by class") {
  add(NodeOf("n", cores(8)), SliceOf("n", 2).more(3, "mig"));
  CHECK(node("n").allocatable == cores(8) + slots(110) + devices(2) + devices(3, "mig.nvidia.com"));
  SliceOf newer{"n", 4};
  newer.name = Symbol{"newer"};
  newer.generation = 1;
  add(newer);
  CHECK(node("n").allocatable == cores(8) + slots(110) + devices(4));
  remove(Kind::ResourceSlice, "n");
  remove(Kind::ResourceSlice, "newer");
  CHECK(free_on("n") == 0);
}

TEST_CASE_FIXTURE(Devices, "a snapshot has each lasting claim once, while others come and go") {
  Names lasting;
  for (int i = 1000; i < 2200; ++i) {
    lasting.push_back("claim" + std::to_string(i));
    add(ClaimOf(lasting.back(), 1));
  }
  Names written;
  int pages = 0;
  for (std::optional place{SnapshotPlace{}}; place; ++pages) {
    const SnapshotPage page = core().objects(*place);
    for (const Object& object : page.items) {
      const auto* claim = std::get_if<ResourceClaim>(&object);
      if (claim != nullptr && claim->name.view().starts_with("claim")) {
        written.push_back(claim->name.str());
      }
    }
    place = page.next;
    add(ClaimOf("brief" + std::to_string(pages), 1));
  }
  CHECK(written == lasting);
}

TEST_CASE_FIXTURE(Devices, "one quota covers claims and the extended resource of their class") {
  DeviceClass backing = class_of(kGpuClass, "gpu");
  backing.extended_resource = gpu();
  SUBCASE("by its extendedResourceName") { add_node("n", 8); }
  SUBCASE("by the flag") {
    settings.device_classes[backing.name] = std::exchange(backing.extended_resource, {});
    add(NodeOf("n", cores(8) + gpus(8)), SliceOf("n", 2));
  }
  ClaimOf made_by_scheduler = ClaimOf("plain", 3).on("n", 0, {"plain"});
  made_by_scheduler.for_extended_resource = true;
  add(backing, QueueOf("q").capped(gpus(5)), PodOf("plain", gpus(3)).queue("q").on("n"),
      made_by_scheduler, ClaimOf("p", 2), claiming("p").queue("q"),
      PodOf("over", gpus(1)).queue("q"));
  CHECK(place("p") == "n");
  CHECK(filter("over").empty());
  CHECK(used() == 5);
}

TEST_CASE_FIXTURE(Devices, "a claim that pods share counts once, and keeps a gang on one node") {
  add_node("a", 1);
  add_node("b", 2);
  add(ClaimOf("shared", 2), gang_of(claiming("g", "shared").queue("q"), 3));
  wait(1s);
  CHECK(used() == 2);
  place_all();
  add(ClaimOf("shared", 2).on("b", 0, {"g-0", "g-1", "g-2"}));
  CHECK(node("b").pods == 3);
  for (const char* name : {"g-0", "g-1", "g-2"}) {
    CHECK(used() == 2);
    CHECK(free_on("b") == 0);
    remove(name);
  }
  CHECK(free_on("b") == 0);
  add(ClaimOf("shared", 2));
  CHECK(used() == 0);
  CHECK(free_on("b") == 2);
}

TEST_CASE_FIXTURE(Devices, "firstAvailable, All and admin access cost what they may take") {
  add(NodeOf("n", cores(8)), SliceOf("n", 4).more(7, "mig"));
  ClaimOf claim{"p", 2};
  Amount cost = 0;
  SUBCASE("the largest of each class") {
    auto& alternatives = claim.spec.requests.front().alternatives;
    alternatives.push_back({.device_class = Symbol{kGpuClass}, .count = 1});
    alternatives.push_back({.device_class = Symbol{"mig.nvidia.com"}, .count = 3});
    cost = 5;
  }
  SUBCASE("all of a node's") {
    claim.wanted().all = true;
    cost = 4;
  }
  SUBCASE("nothing") { claim.spec.requests.front().admin = true; }
  add(claim, claiming("p").queue("q"));
  CHECK(filter("p") == Names{"n"});
  CHECK(used() == cost);
}

TEST_CASE_FIXTURE(Devices, "a selector picks among a node's devices, for plans and for victims") {
  const auto mig = [](const char* name, const char* profile) {
    return ClaimOf(name, 1, "mig.nvidia.com").where(attribute_is("profile", profile));
  };
  add(NodeOf("n", cores(8)), SliceOf("n", 0).more(3, "mig", "1g").more(1, "mig", "4g"),
      mig("small", "1g").on("n", 0, {"small"}), claiming("small").on("n").rank(-1),
      ClaimOf("large", 1, "mig.nvidia.com").on("n", 3, {"large"}), claiming("large").on("n"),
      mig("p", "4g"), claiming("p").rank(5));
  wait(1s);
  CHECK(evicted == Names{"large"});
}

TEST_CASE_FIXTURE(
    Devices,
    "a victim's devices reach the pod that it was evicted for, however late its claim is cleared") {
  add_node("n", 4);
  add(ClaimOf("v", 2).on("n", 0, {"v"}), claiming("v").on("n"), ClaimOf("w", 2).on("n", 2, {"w"}),
      claiming("w").on("n").rank(1), ClaimOf("p", 2), claiming("p").rank(5));
  wait(1s);
  finish_terminations();
  wait(10s);
  CHECK(filter("p").empty());
  add(ClaimOf("other", 2), claiming("other"), ClaimOf("v", 2));
  CHECK(filter("other").empty());
  CHECK(place("p") == "n");
  CHECK(evicted == Names{"v"});
}

TEST_CASE_FIXTURE(Devices, "nobody is evicted on a guess") {
  add_node("n", 2);
  add(ClaimOf("v", 1).on("n", 0, {"v"}), claiming("v").on("n"));
  const Symbol unreadable{"device.attributes['gpu.nvidia.com'].type.size() == 3"};
  SUBCASE("the selector cannot be read") {
    add(ClaimOf("big", 2).where(unreadable), claiming("big").rank(5));
  }
  SUBCASE("the selector fails on a device of another node") {
    SliceOf bare{"other", 1};
    bare.devices.front().attributes.erase(bare.devices.front().attributes.begin());
    add(bare, ClaimOf("big", 2).where(attribute_is("profile", "whole")), claiming("big").rank(5));
  }
  SUBCASE("the pool is not whole") {
    SliceOf part{"n", 2};
    part.slices_in_pool = 2;
    add(part, ClaimOf("big", 2), claiming("big").rank(5));
  }
  wait(10s);
  CHECK(evicted.empty());
  CHECK(says(why_nobody("big"), "guess"));
  add(ClaimOf("p", 1).where(unreadable), claiming("p"));
  CHECK(place("p") == "n");
}

TEST_CASE_FIXTURE(
    Devices,
    "devices that a failed hold left allocated stay counted, pin their pod, and are freed") {
  add_node("a", 2);
  add_node("b", 2);
  add(ClaimOf("g-0", 2), ClaimOf("g-1", 2), claiming("g-0").gang("g", 2).queue("q"),
      claiming("g-1").gang("g", 2).queue("q"));
  const std::string node = filter("g-0").at(0);
  add(ClaimOf("g-0", 2).on(node, 0, {"g-0"}));
  bind("g-0", node);
  CHECK(used() == 4);
  wait(31s);
  add(ClaimOf("g-0", 2).on(node, 0));
  CHECK(used() == 2);
  CHECK(free_on(node) == 0);
  CHECK(name_of(explain("g-0").nodes.back().refusal->rule) == "claim-elsewhere");
  CHECK(seen<ClearClaim>().empty());
  wait(3s);
  CHECK(seen<ClearClaim>().size() == 1);
}

TEST_CASE_FIXTURE(Devices,
                  "a pod waits for a claim that the watch has not shown, but not if Muster may not "
                  "watch claims") {
  add_node("n", 2);
  add(claiming("p"));
  CHECK(filter("p").empty());
  CHECK(says(last_reason, "ResourceClaim"));
  core().begin_list(Kind::ResourceClaim);
  core().end_list(Kind::ResourceClaim, now(), false);
  CHECK(filter("p") == Names{"n"});
}

TEST_CASE_FIXTURE(Devices,
                  "a claim is not cleared while PreBind may wait, nor its pod bound after") {
  add_node("n", 2);
  add(ClaimOf("p", 2), claiming("p"));
  REQUIRE(filter("p") == Names{"n"});
  ClaimOf allocated = ClaimOf("p", 2).on("n", 0, {"p"});
  allocated.resource_version = Symbol{"2"};
  add(allocated);
  wait(10min + 30s);
  CHECK(seen<ClearClaim>().empty());
  SUBCASE("its bind comes in time") {
    CHECK(answers[bind("p", "n")].empty());
    CHECK(placed() == Names{"p"});
    return;
  }
  SUBCASE("it comes later") {
    writes_fail = true;  // so that the watch still shows the claim as it was
    wait(2min);
    REQUIRE(!seen<ClearClaim>().empty());
    SUBCASE("before the watch shows the claim cleared") {}
    SUBCASE("after") { add(ClaimOf("p", 2)); }
    SUBCASE("after a pass by a scheduler that has not seen that") {
      add(ClaimOf("p", 2));
      REQUIRE(filter("p") == Names{"n"});
    }
    SUBCASE("to the next leader") {
      add(ClaimOf("p", 2));
      restart();
    }
    CHECK(says(answers[bind("p", "n")], "may have lost its devices"));
    CHECK(placed().empty());
    add(ClaimOf("p", 2));
    REQUIRE(filter("p") == Names{"n"});
    allocated.resource_version = Symbol{"4"};
    add(allocated);
    bind("p", "n");
    CHECK(placed() == Names{"p"});
  }
}

TEST_CASE_FIXTURE(Devices, "a claim that is not reserved yet is kept too, while volumes go first") {
  add_node("n", 2);
  add(ClaimOf("p", 2).on("n", 0), claiming("p"));
  REQUIRE(filter("p") == Names{"n"});
  wait(10min);
  CHECK(seen<ClearClaim>().empty());
  wait(2min);
  CHECK(!seen<ClearClaim>().empty());
}

}  // namespace muster::testing
