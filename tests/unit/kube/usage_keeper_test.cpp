#include "muster/kube/usage_keeper.hpp"

#include <doctest/doctest.h>

#include <list>

#include "memory_store.hpp"
#include "muster/sim/in_memory.hpp"
#include "unit/core/device_builders.hpp"

namespace muster::testing {
namespace {

using codec::RecordType;
using doctest::Approx;
using RecordNames = std::vector<std::string>;

// kStart is at 08:00 on 2027-01-15.
constexpr Day kFirstDay = std::chrono::floor<std::chrono::days>(kStart);

struct Replica {
  explicit Replica(MemoryStore& store)
      : keeper(store, [this](const std::function<void(Core&)>& step) {
          step(core);
          after_step();
        }) {}

  Core core{Settings{}};
  std::function<void()> after_step = [] {};
  kube::UsageKeeper keeper;
};

/// Replicas that see the same cluster, and share its records.
struct Accounts {
  Accounts() { start().keeper.record(now); }

  Replica& start() {
    Replica& replica = replicas.emplace_back(store);
    std::vector<Object> objects{
        NodeOf("n", gpus(64) + cores(64)).label("nvidia.com/gpu.product", "H100"), QueueOf("org"),
        QueueOf("q").under("org"), QueueOf("r")};
    for (const auto& [name, pod] : pods) {
      objects.emplace_back(pod);
    }
    replica.core.measure_usage();
    sim::load(replica.core, std::move(objects), now);
    return replica;
  }
  Replica& restart() {
    replicas.clear();
    return start();
  }
  void show(const Event& event) {
    for (Replica& replica : replicas) {
      replica.core.apply({event}, now);
      replica.core.take_actions();
    }
  }
  void run(PodOf pod) {
    pod.on("n").with(&Pod::created, now).with(&Pod::bound_at, now);
    show(Object{pods[pod.name] = pod});
  }
  void end(const std::string& name) {
    pods.erase(name);
    show(Removal{.uid = name});
  }
  void record() { replicas.front().keeper.record(now); }

  UsageRows rows(std::optional<Day> day = std::nullopt) {
    UsageRows sum;
    store.list({.type = RecordType::Day}, [&](const codec::UsageRecord& record) {
      if (record.day == day.value_or(record.day)) {
        codec::decode_hours(record.table).add_to(sum);
      }
    });
    return sum;
  }
  ResourceHours total(std::optional<Day> day = std::nullopt) {
    ResourceHours sum;
    for (const auto& [key, hours] : rows(day)) {
      sum.add(hours);
    }
    return sum;
  }
  double gpu_hours(std::optional<Day> day = std::nullopt) { return total(day)[gpu()]; }
  RecordNames stored_runs() {
    RecordNames names;
    for (const EndedRun& run : kube::read_stored_runs(store)) {
      names.push_back(run.job.name);
    }
    return names;
  }

  Time now = kStart;
  MemoryStore store;
  std::map<std::string, Pod> pods;
  std::list<Replica> replicas;
};

}  // namespace

TEST_CASE_FIXTURE(Accounts, "each top queue has a record, and so has the work with no queue") {
  run(PodOf("a", gpus(2) + cores(3) + memory(Amount{4} << 30)).queue("q").in("ml"));
  run(PodOf("b", cores(1)));
  run(PodOf("agent", cores(1)).daemon("n"));
  run(PodOf("foreign", cores(1)).with(&Pod::scheduler, "other"));
  now += 30min;
  end("a");
  now += 30min;
  record();
  CHECK(store.names(RecordType::Day) == RecordNames{"day-2027-01-15", "day-2027-01-15.org"});
  const UsageRows found = rows();
  REQUIRE(found.size() == 2);
  const ResourceHours& a = found.at({Symbol{"q"}, Symbol{"ml"}, Symbol{"unknown"}, Symbol{"H100"}});
  CHECK(a[gpu()] == Approx(1));
  CHECK(a[cpu_resource()] == Approx(1.5));
  CHECK(a[Symbol{"memory"}] == Approx(2));
  CHECK(found.at({{}, Symbol{"default"}, Symbol{"unknown"}, {}})[cpu_resource()] == Approx(1));
}

TEST_CASE_FIXTURE(Accounts, "midnight parts a pod's hours, also when nobody led at the time") {
  run(PodOf("p", gpus(1)));
  now += 15h;
  record();
  now += 27h;
  SUBCASE("the same process") {}
  SUBCASE("a new one") { restart(); }
  record();
  CHECK(gpu_hours(kFirstDay) == Approx(16));
  CHECK(gpu_hours(kFirstDay + std::chrono::days{1}) == Approx(24));
  CHECK(gpu_hours(kFirstDay + std::chrono::days{2}) == Approx(2));
  CHECK(replicas.front().core.stored_usage().size() == 3);
}

TEST_CASE_FIXTURE(Accounts, "a standby records what ended since the leader's last write") {
  Replica& standby = start();
  run(PodOf("early", gpus(1)));
  run(PodOf("late", gpus(2)));
  run(PodOf("long", gpus(4)));
  now += 1h;
  end("early");
  record();
  standby.keeper.follow();
  now += 1h;
  end("late");
  replicas.pop_front();
  now += 1h;
  record();
  CHECK(gpu_hours() == Approx(1 + 4 + 12));
  CHECK(stored_runs() == RecordNames{"early", "late"});
}

TEST_CASE_FIXTURE(Accounts, "a pod that ended while Muster was away counts until its own end") {
  run(PodOf("p", gpus(1)));
  now += 1h;
  record();
  pods["p"].phase = PodPhase::Succeeded;
  pods["p"].ended_at = now + 2h;
  for (int restarts = 0; restarts < 2; ++restarts) {
    now += 5h;
    restart().keeper.record(now);
    CHECK(gpu_hours() == Approx(3));
  }
}

TEST_CASE("no hour and no run counts twice, whichever write loses its answer") {
  for (const bool restarts : {false, true}) {
    // The runs, two days' records of two queues, and the progress of each day.
    for (int write = 1; write <= 7; ++write) {
      CAPTURE(write);
      Accounts accounts;
      accounts.run(PodOf("a", gpus(1)).queue("q"));
      accounts.run(PodOf("b", gpus(2)).queue("r"));
      accounts.run(PodOf("brief", {}));
      accounts.now += 20h;
      accounts.end("brief");
      accounts.store.loses_answer_to = accounts.store.writes + write;
      CHECK_THROWS_AS(accounts.record(), kube::RecordError);
      accounts.now += 1h;
      if (restarts) {
        accounts.restart();
      }
      accounts.record();
      CHECK(accounts.gpu_hours() == Approx(3 * 21));
      CHECK(accounts.stored_runs() == RecordNames{"brief"});
    }
  }
}

TEST_CASE_FIXTURE(Accounts, "a leader that does not know that it is deposed adds nothing twice") {
  run(PodOf("p", gpus(1)));
  now += 1h;
  record();
  Replica& usurper = start();
  now += 1h;
  usurper.keeper.record(now);
  now += 1h;
  CHECK_THROWS_AS(record(), kube::RecordError);
  CHECK(gpu_hours() == Approx(2));
  record();
  CHECK(gpu_hours() == Approx(3));
}

TEST_CASE_FIXTURE(Accounts, "a queue that is moved or deleted keeps its hours, and gains none") {
  run(PodOf("p", gpus(1)).queue("q"));
  now += 1h;
  record();
  SUBCASE("moved") { show(Object{QueueOf("q").under("r")}); }
  SUBCASE("deleted") { show(Removal{.kind = Kind::Queue, .name = "q"}); }
  now += 1h;
  record();
  CHECK(rows().size() == 1);
  CHECK(gpu_hours() == Approx(2));
}

TEST_CASE_FIXTURE(Accounts, "pods that end between the steps of a tally count once") {
  for (int i = 0; i < 2'500; ++i) {
    run(PodOf("p" + std::to_string(i), cores(1)));
  }
  now += 1h;
  int step = 0;
  replicas.front().after_step = [&] {
    for (const int page : {0, 1'000, 2'000}) {
      end("p" + std::to_string(page + step));
    }
    ++step;
  };
  record();
  REQUIRE(step > 3);
  CHECK(total()[cpu_resource()] == Approx(2'500));
}

TEST_CASE_FIXTURE(Accounts,
                  "an evicted run is stored with its loss, and is no job of the history") {
  run(PodOf("victim", gpus(4)));
  now += 3h;
  pods["victim"].disrupted = true;
  pods["victim"].checkpointed_at = now - 1h;
  show(Object{pods["victim"]});
  end("victim");
  record();
  now += 1h;
  record();
  CHECK(gpu_hours() == Approx(12));
  CHECK(total().lost == Approx(4));
  CHECK(stored_runs() == RecordNames{"victim"});
  CHECK(history_of(kube::read_stored_runs(store)).empty());
}

TEST_CASE_FIXTURE(Accounts, "claimed devices count once, up to their pods' end") {
  show(Object{class_of(kGpuClass, "gpu")});
  show(Object{SliceOf("n", 2)});
  std::vector<std::string> users{"a"};
  SUBCASE("one pod has the claim") {}
  SUBCASE("three share it") { users = {"a", "b", "c"}; }
  SUBCASE("the devices are then tainted") {
    show(Object{DeviceTaintRule{.name = Symbol{"repair"},
                                .taint = DeviceTaint{.key = Symbol{"repair"}},
                                .pool = Symbol{"n"}}});
  }
  show(Object{ClaimOf("claim", 2).on("n", 0, users)});
  for (const std::string& name : users) {
    run(claiming(name, "claim").queue("q"));
  }
  for (const std::string& name : users) {
    now += 1h;
    record();
    now += 30s;
    pods.at(name).phase = PodPhase::Succeeded;
    show(Object{pods.at(name)});
    record();
  }
  CHECK(total()[devices(1).begin()->name] ==
        Approx(2 * (1 + (30.0 / 3600)) * static_cast<double>(users.size())).epsilon(0.001));
}

TEST_CASE_FIXTURE(Accounts, "a victim that cannot end loses only the hours that it was charged") {
  run(PodOf("p", gpus(8)).queue("q"));
  now += 1h;
  Pod& victim = pods.at("p");
  victim.disrupted = true;
  victim.deletion = now;
  show(Object{victim});
  for (const Duration step : {1h, 47h}) {
    replicas.front().core.advance(now += step);
  }
  end("p");
  record();
  CHECK(total().lost == Approx(8).epsilon(0.01));
}

TEST_CASE_FIXTURE(Accounts, "an idle cluster writes nothing") {
  const int before = store.writes;
  now += 48h;
  record();
  CHECK(store.writes == before);
}

TEST_CASE_FIXTURE(Accounts, "records from a clock that was ahead are reported, and not added to") {
  run(PodOf("p", gpus(1)));
  now += 5h;
  record();
  now -= 2h;
  restart();
  CHECK_THROWS_WITH_AS(record(), doctest::Contains("2027-01-15T13:00:00Z"), kube::RecordError);
  CHECK(gpu_hours() == Approx(5));
}

TEST_CASE_FIXTURE(Accounts, "a spoiled record stops no later one") {
  codec::UsageRecord spoiled = codec::day_record(kFirstDay, {});
  spoiled.measured_until = now;
  spoiled.table = "user,cpu\nsomebody,lots\n";
  store.put(spoiled);
  restart();
  run(PodOf("p", gpus(1)));
  now += 1h;
  record();
  CHECK(gpu_hours() == Approx(1));
}

TEST_CASE_FIXTURE(Accounts, "records last 400 days, and the last 62 are in memory") {
  run(PodOf("brief", {}));
  end("brief");
  run(PodOf("p", gpus(1)));
  now += std::chrono::days{400};
  record();
  CHECK(gpu_hours(kFirstDay) == Approx(16));
  CHECK(stored_runs().size() == 1);
  now += std::chrono::days{1};
  restart().keeper.record(now);
  CHECK(store.names(RecordType::Day).front() == "day-2027-01-16");
  CHECK(stored_runs().empty());
  CHECK(replicas.front().core.stored_usage().size() == 62);
}

TEST_CASE_FIXTURE(Accounts,
                  "a burst of runs fills several records, which a restart reads in order") {
  RecordNames ended;
  for (int i = 0; i < 3'000; ++i) {
    run(PodOf(ended.emplace_back(std::string(200, 'x') + std::to_string(i)), {}));
    end(ended.back());
  }
  record();
  CHECK(store.names(RecordType::Runs).size() > 2);
  CHECK(store.largest < codec::kLargestRecord);
  restart().keeper.record(now);
  CHECK(stored_runs() == ended);
}

TEST_CASE("the oldest runs go first, and then the oldest days, but never all of the runs") {
  MemoryStore store;
  kube::RecordBudget budget{store};
  const auto add = [&](codec::UsageRecord record, Time until) {
    codec::UsageRecord full = record;
    full.measured_until = until;
    full.table.resize(codec::kLargestRecord - 2'000, 'x');
    budget.replace(record, std::move(full));
  };
  const auto add_days = [&](int from, int to) {
    for (int day = from; day < to; ++day) {
      const Day date = kFirstDay + std::chrono::days{day};
      add(codec::day_record(date, Symbol{"q"}), midnight_after(date));
    }
  };
  for (int hour = 0; hour < 20; ++hour) {
    add(codec::runs_record(kStart + hour * 1h, 0), kStart + hour * 1h);
  }
  add_days(0, 112);
  CHECK(store.names(RecordType::Day).size() == 112);
  CHECK(store.names(RecordType::Runs).size() == 14);
  add_days(112, 130);
  CHECK(store.names(RecordType::Runs).size() == 8);
  CHECK(store.names(RecordType::Runs).back() == "runs-20270116030000000-000");
  CHECK(store.names(RecordType::Day).front() == "day-2027-01-27.q");
  CHECK(store.most_bytes < kube::kMostRecordBytes);
}

}  // namespace muster::testing
