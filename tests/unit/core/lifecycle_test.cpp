#include "scene.hpp"

namespace muster::testing {
namespace {

struct OnePod : Scene {
  OnePod() {
    settings.placement = Placement::Spread;

    add(NodeOf("a", gpus(2)), NodeOf("b", gpus(2)), QueueOf("q").capped(gpus(1)),
        PodOf("p", gpus(1)).queue("q"));
  }
  bool is_charged() { return queue("q").status.used[gpu()] == kDevice; }
};

}  // namespace

TEST_CASE_FIXTURE(OnePod, "a task is charged once in every state, and not after it has ended") {
  binding_results["p"] = std::nullopt;
  filter("p");
  filter("p", {"b"});
  CHECK(explain("p").state == "Assumed");
  CHECK(is_charged());
  CHECK(node("a").assumed.empty());
  bind("p", "a");
  CHECK(explain("p").state == "Binding");
  CHECK(is_charged());
  CHECK(node("a").used[gpu()] == kDevice);
  CHECK(node("b").assumed.empty());
  add(PodOf("p", gpus(1)).queue("q").on("a").terminating());
  CHECK(explain("p").state == "Releasing");
  CHECK(is_charged());
  end("p");
  CHECK_FALSE(is_charged());
  CHECK(node("a").used.empty());
}

TEST_CASE_FIXTURE(OnePod, "a dry run, or a pod with no UID, claims nothing") {
  CHECK(filter(pod("p"), {}, Mode::DryRun).size() == 2);
  CHECK(filter(PodOf("anonymous", gpus(1)).queue("q").with(&Pod::uid, "")).size() == 2);
  core().bind(99, {.pod = ref_of(pod("p")), .node = "a"}, Mode::DryRun, now());
  settle();
  CHECK(answers.at(99).empty());
  CHECK(seen<BindPod>().empty());
  CHECK_FALSE(is_charged());
}

TEST_CASE_FIXTURE(OnePod, "an event that is older than a claim does not undo it") {
  binding_results["p"] = BindingResult::Bound;
  place("p");
  add(PodOf("p", gpus(1)).queue("q").label("late", "event"));
  CHECK(explain("p").state == "Binding");
}

TEST_CASE_FIXTURE(OnePod, "a claim that no bind follows expires") {
  filter("p");
  wait(30s - 1ms);
  CHECK(is_charged());
  wait(1ms);
  CHECK_FALSE(is_charged());
}

TEST_CASE_FIXTURE(OnePod, "a failed Binding is reported, and releases the claim") {
  binding_results["p"] = BindingResult::Failed;
  place("p");
  CHECK(says(answers.at(1), "trouble"));
  CHECK_FALSE(is_charged());
}

TEST_CASE_FIXTURE(OnePod,
                  "a Binding of unknown outcome stays charged until the pod has been read") {
  binding_results["p"] = BindingResult::Unknown;
  writes_fail = true;
  place("p");
  wait(10min);
  CHECK(is_charged());
  CHECK(filter("p").empty());
  writes_fail = false;
  wait(30s);
  CHECK(queue("q").status.allocated.empty());
  CHECK_FALSE(filter("p").empty());
}

TEST_CASE_FIXTURE(OnePod, "a Binding of unknown outcome that landed is a success") {
  binding_results["p"] = BindingResult::Unknown;
  place("p");
  add(PodOf("p", gpus(1)).queue("q").on("a"));
  CHECK(answers.at(1).empty());
  CHECK(answers.at(bind("p", "a")).empty());
  CHECK(says(answers.at(bind("p", "b")), "already bound"));
  CHECK(seen<BindPod>().size() == 1);
}

TEST_CASE_FIXTURE(OnePod, "bind checks room and quota again") {
  filter("p");
  add(PodOf("foreign", gpus(2)).on("a"));
  CHECK(says(answers.at(bind("p", "a")), "lacks room"));
  filter("p");
  add(QueueOf("q").capped(gpus(0)));
  CHECK(says(answers.at(bind("p", "b")), "queue q"));
  CHECK(seen<BindPod>().empty());
}

TEST_CASE_FIXTURE(OnePod, "a verb that comes after its pod's deletion claims nothing") {
  const Pod late = pod("p");
  core();
  remove("p");
  CHECK(filter(late).empty());
  CHECK_FALSE(is_charged());
}

TEST_CASE_FIXTURE(
    OnePod, "a relist drops what it does not show, but not a pod that only a verb has told of") {
  filter(PodOf("early", gpus(1)));
  core().begin_list(Kind::Pod);
  core().end_list(Kind::Pod, now());
  CHECK(core().find_pod("p") == nullptr);
  CHECK(core().find_pod("early") != nullptr);
  wait(2min);
  CHECK(core().find_pod("early") == nullptr);
}

TEST_CASE_FIXTURE(OnePod, "a pod of another scheduler passes untouched, and counts once it runs") {
  add(PodOf("foreign", gpus(2)).queue("q").with(&Pod::scheduler, "other").gate());
  CHECK(filter("foreign").size() == 2);
  wait(10s);
  CHECK(pod("foreign").gated);
  CHECK(answers.at(bind("foreign", "a")).empty());
  CHECK(queue("q").status.used[gpu()] == 2 * kDevice);
  CHECK(filter("p").empty());
}

TEST_CASE_FIXTURE(Scene, "a node that is not cached is refused, and the pod is woken when it is") {
  add(PodOf("p", cores(1)));
  CHECK(filter("p", {"late"}).empty());
  CHECK(says(last_reason, "not cached"));
  wait(5s);
  CHECK(woken().empty());
  add(NodeOf("late", cores(1)));
  CHECK(woken() == Names{"p"});
  CHECK(pod("p").nominated_node.view() == "late");
}

TEST_CASE_FIXTURE(Scene, "a lost wake is repeated, and a turn that is not taken is given up") {
  add(NodeOf("n", cores(1)), PodOf("full", cores(1)).on("n"), PodOf("first", cores(1)).aged(1h),
      PodOf("second", cores(1)));
  filter("first");
  filter("second");
  remove("full");
  CHECK(filter("second").empty());
  wait(3s);
  CHECK(woken() == Names{"first", "first"});
  wait(3s);
  CHECK(pod("first").nominated_node.empty());
  CHECK(place("second") == "n");
}

TEST_CASE_FIXTURE(Scene, "a wake leaves a pod with preferences free to choose") {
  add(NodeOf("a", cores(1)), NodeOf("b", cores(1)),
      PodOf("p", {}).queue("q").preferring({.spread = {{.term = term_for("x", "zone")}}}));
  filter("p");
  add(QueueOf("q"));
  CHECK(seen<WakePod>().at(0).node.empty());
  CHECK(filter("p").size() == 2);
}

TEST_CASE_FIXTURE(Scene, "after a restart, refused pods are woken and idle nominations cleared") {
  add(NodeOf("n", cores(1)), PodOf("fits", cores(1)).with(&Pod::unschedulable, true),
      PodOf("never", cores(2)).with(&Pod::nominated_node, "n"));
  wait(1s);
  CHECK(woken() == Names{"fits"});
  CHECK(pod("never").nominated_node.empty());
}

TEST_CASE_FIXTURE(Scene, "a standby claims and writes nothing, and takes over what waits") {
  core().set_leading(false, "other", now());
  add(NodeOf("n", gpus(2)), QueueOf("q"), GroupOf("g", 1), PodOf("p", gpus(1)).group("g").gate());
  CHECK(filter("p").empty());
  CHECK(says(last_reason, "the leader is other"));
  wait(1min);
  CHECK(actions.empty());
  core().set_leading(true, "me", now());
  wait(1s);
  CHECK(place("p") == "n");
}

TEST_CASE_FIXTURE(Scene,
                  "a leader that stands down refuses its held binds and keeps no reservation") {
  add(NodeOf("n", gpus(2)), gang_of(PodOf("g", gpus(1)), 2));
  place("g-0");
  core().set_leading(false, "other", now());
  settle();
  CHECK(says(answers.at(1), "no longer leads"));
  CHECK(node("n").free[gpu()] == 2 * kDevice);
}

TEST_CASE("no verb is answered before the first sync") {
  Core core{{}};
  CHECK(says(core.filter(PodOf("p", {}), {}, Mode::DryRun, kStart).error, "not synced"));
  CHECK(says(core.preempt(PodOf("p", {}), {}, Mode::Real, kStart).veto, "not synced"));
}

TEST_CASE_FIXTURE(Scene, "a refusal's text holds nothing that a format string would act on") {
  add(NodeOf("n", gpus(1)), PodOf("p", {}).group("g").with(&Pod::min_member, Symbol{"100%s\n"}));
  filter("p");
  CHECK(says(last_reason, "\"100?s?\""));
}

}  // namespace muster::testing
