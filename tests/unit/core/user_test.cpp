// Limits for each user, and the order among users.

#include "job_scene.hpp"

namespace muster::testing {
namespace {

std::string user(const std::string& name) { return "muster.scheduler/user: " + name + ","; }

struct FourEach : JobScene {
  FourEach() { add(NodeOf("n", gpus(16)), QueueOf("a").for_each_user(gpus(4))); }
};

struct Shared : JobScene {
  Shared() { add(NodeOf("n", gpus(4)), QueueOf("a")); }
};

}  // namespace

TEST_CASE_FIXTURE(FourEach, "a user waits at their limit, and others pass") {
  submit(gang_job("first", 3, "a", user("u1")));
  submit(gang_job("second", 2, "a", user("u1")));
  SUBCASE("in one process") {}
  SUBCASE("after a restart") { restart(); }
  SUBCASE("after an edit") { add(QueueOf("a").for_each_user(gpus(4)).capped(gpus(7))); }
  run_for(2min);
  submit(gang_job("other", 4, "a", user("u2")));
  CHECK(running("second") == 0);
  CHECK(running("other") == 4);
  const Refusal refusal = view("second").wait->refusal;
  CHECK(reason_of(refusal) ==
        "user u1 in queue a lacks quota for nvidia.com/gpu: request 2, limit 4");
  CHECK(says(remedy(refusal),
             "1 nvidia.com/gpu must end, or an administrator must raise the queue's perUser"));
  complete("first");
  CHECK(running("second") == 2);
}

TEST_CASE_FIXTURE(FourEach, "a job above the limit is told so, and blocks none of its user's") {
  submit(gang_job("large", 5, "a", user("u1")));
  run_for(2min);
  submit(gang_job("small", 4, "a", user("u1")));
  CHECK(view("large").wait->refusal.rule == Rule::NeverFitsQuota);
  CHECK(running("small") == 4);
}

TEST_CASE_FIXTURE(FourEach, "a user's small jobs do not starve their large one") {
  submit(gang_job("first", 2, "a", user("u1")));
  submit(gang_job("large", 4, "a", user("u1")));
  run_for(2min);
  submit(gang_job("small", 2, "a", user("u1")));
  CHECK(running("small") == 0);
  complete("first");
  CHECK(running("large") == 4);
}

TEST_CASE_FIXTURE(FourEach,
                  "at the limit, a priority evicts the user's own job and nobody else's") {
  submit(gang_job("own", 4, "a", user("u1")));
  submit(gang_job("newer", 4, "a", user("u2")));
  submit(gang_job("urgent", 4, "a", user("u1") + "muster.scheduler/priority: '5',"));
  CHECK(running("urgent") == 4);
  CHECK(running("own") == 0);
  CHECK(running("newer") == 4);
}

TEST_CASE_FIXTURE(FourEach, "the expected start is when the user's own job ends") {
  const std::string hour = "muster.scheduler/time-limit: 1h,";
  submit(gang_job("other", 4, "a", user("u2") + "muster.scheduler/time-limit: 10m,"));
  submit(gang_job("first", 4, "a", user("u1") + hour));
  const Time started = now();
  submit(gang_job("second", 4, "a", user("u1") + hour));
  submit(gang_job("third", 4, "a", user("u1") + hour));
  CHECK(view("second").wait->expected_start == started + 1h);
  CHECK(view("third").wait->expected_start == started + 2h);
}

TEST_CASE_FIXTURE(Scene, "a parent's limit counts a user over its children and namespaces") {
  add(NodeOf("n", gpus(16)), QueueOf("lab").for_each_user(gpus(4)), QueueOf("a").under("lab"),
      QueueOf("b").under("lab"), PodOf("p", gpus(4)).queue("a").by("u1").on("n"));
  CHECK(filter(PodOf("q", gpus(1)).queue("b").in("other").by("u1")).empty());
  CHECK(says(last_reason, "user u1 in queue lab"));
  CHECK(!filter(PodOf("r", gpus(4)).queue("b").by("u2")).empty());
}

TEST_CASE_FIXTURE(FourEach, "each namespace has its own unknown user") {
  add(PodOf("p", gpus(4)).queue("a").on("n"));
  CHECK(filter(PodOf("q", gpus(1)).queue("a")).empty());
  CHECK(says(last_reason, "user unknown in queue a"));
  CHECK(!filter(PodOf("r", gpus(4)).queue("a").in("other")).empty());
}

TEST_CASE_FIXTURE(Scene, "a limit for each user may name a model") {
  const Resources one_h100{{.name = Symbol{"nvidia.com/gpu@H100"}, .amount = kDevice}};
  add(NodeOf("h", gpus(4)).label("nvidia.com/gpu.product", "H100"),
      QueueOf("a").for_each_user(one_h100), PodOf("p", gpus(1)).queue("a").by("u1").on("h"));
  CHECK(filter(PodOf("q", gpus(1)).queue("a").by("u1")).empty());
  CHECK(filter(PodOf("r", gpus(1)).queue("a").by("u2")) == Names{"h"});
}

TEST_CASE_FIXTURE(Shared, "the user who has used less goes first, within a priority") {
  std::string more;
  std::string next = "light";
  SUBCASE("the same priority") {}
  SUBCASE("a higher one") {
    more = "muster.scheduler/priority: '1',";
    next = "heavy";
  }
  submit(gang_job("first", 4, "a", user("u1") + more));
  wait(1h);
  submit(gang_job("heavy", 4, "a", user("u1") + more));
  submit(gang_job("light", 4, "a", user("u2")));
  CHECK(view(next).wait->place == 1);
  complete("first");
  CHECK(running(next) == 4);
}

TEST_CASE_FIXTURE(Shared, "a new process knows from the usage records who has used more") {
  submit(gang_job("first", 4, "a", user("u0")));
  submit(gang_job("heavy", 4, "a", user("u1")));
  submit(gang_job("light", 4, "a", user("u2")));
  CHECK(view("heavy").wait->place == 1);
  UsageRows rows;
  rows[{.queue = Symbol{"a"}, .ns = Symbol{"default"}, .user = Symbol{"u1"}}].add(gpu(), 96);
  core().set_stored_usage({{day_of(now() - 24h), std::make_shared<const UsageTable>(rows)}});
  wait(2s);
  complete("first");
  CHECK(running("light") == 4);
}

TEST_CASE_FIXTURE(Shared, "users who have used the same split what comes free") {
  submit(gang_job("first", 4, "a", user("u0")));
  for (const std::string name : {"a1", "a2", "a3", "a4", "b1", "b2", "b3", "b4"}) {
    submit(gang_job(name, 1, "a", user(name.substr(0, 1))));
  }
  complete("first");
  CHECK(placed("a").size() == 2);
  CHECK(placed("b").size() == 2);
}

TEST_CASE_FIXTURE(FourEach, "a user counts only on what the user made") {
  Job child = gang_job("child", 1, "a", user("u2") + "muster.scheduler/priority: '9',");
  child.controller = {.kind = Symbol{"JobSet"}, .name = Symbol{"none"}, .uid = Symbol{"none"}};
  submit(child);
  CHECK(view("child").user.view() == "unknown");
  CHECK(view("child").priority == 0);
}

}  // namespace muster::testing
