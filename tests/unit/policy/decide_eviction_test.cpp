#include "given.hpp"

namespace muster::testing {
namespace {

bool has(const std::string& text, std::string_view part) {
  return text.find(part) != std::string::npos;
}

struct OneFullNode : Given {
  OneFullNode() {
    add(NodeOf("n", gpus(2)), PodOf("low", gpus(1)).on("n").label("budget", "b"),
        PodOf("mid", gpus(1)).rank(1).on("n"), PodOf("p", gpus(1)).rank(9),
        gang_of(PodOf("g", gpus(1)).rank(9), 1));
  }
};

}  // namespace

TEST_CASE_FIXTURE(OneFullNode, "a plain pod is the verb's, and a group is the loop's") {
  CHECK(victims("p", by_verb()) == Names{"low"});
  CHECK(victims("p").empty());
  CHECK(victims("g") == Names{"low"});
  CHECK(std::get<Evict>(eviction("g")).cause == Cause::Group);
  CHECK(has(why_nobody("g", by_verb()), "its group is not running"));
}

TEST_CASE_FIXTURE(OneFullNode, "the loop preempts for a plain pod where the verb has vetoed") {
  CHECK(victims("p", {.history = {.vetoed_on = {node("n")}}}) == Names{"low"});
}

TEST_CASE_FIXTURE(OneFullNode, "a used-up budget stops the loop, and only deters the verb") {
  add(budget_for("b", 0), PodOf("both", gpus(2)).rank(9),
      gang_of(PodOf("pair", gpus(1)).rank(9), 2));
  CHECK(victims("g") == Names{"mid"});
  CHECK(victims("pair").empty());
  CHECK(victims("p", by_verb()) == Names{"mid"});
  CHECK(std::get<Evict>(eviction("both", by_verb())).plan.budget_violations == 1);
}

TEST_CASE_FIXTURE(OneFullNode, "history rules out victims, or the whole search") {
  const std::unordered_set<const Task*> refused{&task("low")};
  CHECK(victims("g", {.history = {.refused = &refused}}) == Names{"mid"});
  CHECK(victims("g", {.history = {.spared_by_priority = {task("low").traits.job}}}) ==
        Names{"mid"});
  CHECK(has(why_nobody("g", {.history = {.futile = true}}), "went unused"));
  CHECK(has(why_nobody("p", {.actor = Actor::Verb, .history = {.futile = true}}), "went unused"));
  CHECK(std::get<Nobody>(eviction("g", {.stale = true})).may_pass);
}

TEST_CASE_FIXTURE(OneFullNode, "nobody is evicted where a terminating pod will leave room") {
  add(PodOf("mid", gpus(1)).rank(1).on("n").terminating());
  CHECK(std::get<WaitForTermination>(eviction("g")).may_reserve);
  CHECK(std::get<WaitForTermination>(eviction("p", by_verb())).may_reserve);
}

TEST_CASE_FIXTURE(
    Given, "the verb evicts nobody for a pod that only waits for a terminating pod's quota") {
  add(NodeOf("full", gpus(1)), NodeOf("free", gpus(2)), QueueOf("q").capped(gpus(1)),
      PodOf("low", gpus(1)).on("full"), PodOf("stops", gpus(1)).queue("q").on("free").terminating(),
      PodOf("p", gpus(1)).queue("q").rank(9));
  CHECK(std::holds_alternative<WaitForTermination>(eviction("p", by_verb())));
}

TEST_CASE_FIXTURE(Given,
                  "a search that finds nobody stops at its bound, and the next begins elsewhere") {
  constexpr int kNodes = 400;
  for (int i = 0; i < kNodes; ++i) {
    const std::string name = "n" + std::to_string(i);
    add(NodeOf(name, gpus(2)), PodOf("low-" + name, gpus(1)).on(name),
        PodOf("other-" + name, gpus(1)).rank(i == 300 ? 0 : 9).on(name));
  }
  add(gang_of(PodOf("g", gpus(2)).rank(5), 1));
  EvictionTerms terms{.max_effort = 5'000};
  const std::size_t before = cache.effort();
  CHECK(std::get<Nobody>(eviction("g", terms)).cut_off);
  CHECK(cache.effort() - before < 2 * terms.max_effort);
  while (victims("g", terms).empty() && terms.history.cut_offs < 32) {
    ++terms.history.cut_offs;
  }
  CHECK(victims("g", terms) == Names{"low-n300", "other-n300"});
}

TEST_CASE_FIXTURE(Given, "the bound does not stop a plan that needs many victims") {
  for (int i = 0; i < 100; ++i) {
    const std::string name = "n" + std::to_string(i);
    add(NodeOf(name, gpus(4)), copies(PodOf("on-" + name, gpus(1)).queue("q").on(name), 4));
  }
  add(QueueOf("q"), gang_of(PodOf("g", gpus(4)).queue("q").rank(5), 100));
  CHECK(victims("g", {.max_effort = 5'000}).size() == 400);
  add(QueueOf("q").capped(gpus(400)));
  CHECK(victims("g", {.max_effort = 5'000}).size() == 400);
}

TEST_CASE_FIXTURE(Given, "a gang of many shapes finds its victims") {
  std::vector<Pod> members = gang_of(PodOf("g", gpus(1)).rank(5), 100);
  for (Amount size = 1; Pod & member : members) {
    set_request(member, cpu_resource(), size++);
    add(NodeOf("n" + member.name, gpus(1) + cores(1)),
        PodOf("on-" + member.name, gpus(1)).on("n" + member.name));
  }
  add(members);
  CHECK(victims("g").size() == 100);
}

}  // namespace muster::testing
