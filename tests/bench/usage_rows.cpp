// The usage records: what they cost the core's thread, and how large they grow.
#include <fmt/format.h>

#include <numeric>

#include "figures.hpp"
#include "muster/kube/usage_keeper.hpp"
#include "muster/sim/in_memory.hpp"
#include "rig.hpp"
#include "rows.hpp"
#include "unit/core/builders.hpp"
#include "unit/kube/memory_store.hpp"

namespace muster::bench {
namespace {

constexpr double kRecordMebibyte = 1 << 20;

void measure_usage_steps(double scale) {
  Rig rig{Cluster{scale, scale}};
  rig.core().measure_usage();
  testing::MemoryStore store;
  Samples steps;
  kube::UsageKeeper keeper{store, [&](const std::function<void(Core&)>& step) {
                             steps.push_back(milliseconds_of([&] { step(rig.core()); }));
                           }};
  constexpr int kTurns = 5;
  for (int turn = 0; turn <= kTurns; ++turn) {
    keeper.record(rig.now() + std::chrono::seconds{10 * turn});
  }
  require(!store.names(codec::RecordType::Day).empty(), "no hours were recorded");
  print_under("the longest step of recording", quantile(steps, 1), 50, "ms");
  print_figure("all steps of one turn", std::reduce(steps.begin(), steps.end()) / kTurns, "ms");
}

/// 1,000 users in 300 queues below 10 top queues. They run one job each a day, and in the last
/// fortnight fifty.
void measure_record_sizes() {
  using namespace testing;
  constexpr int kUsers = 1'000;
  constexpr int kTeams = 300;
  constexpr int kTops = 10;
  constexpr int kDays = 400;
  constexpr int kBusyDays = 14;
  std::vector<Object> objects{NodeOf("n", gpus(kUsers) + cores(Amount{7} * kUsers))
                                  .label("nvidia.com/gpu.product", "NVIDIA-H100-80GB-HBM3")};
  for (int team = 0; team < kTeams; ++team) {
    const std::string top = fmt::format("org-{}", team % kTops);
    objects.emplace_back(QueueOf(top));
    objects.emplace_back(QueueOf(fmt::format("team-{}", team)).under(top));
  }
  Time now = midnight_after(day_of(kStart));
  Core core{Settings{}};
  core.measure_usage();
  sim::load(core, std::move(objects), now);
  MemoryStore store;
  kube::UsageKeeper keeper{store, [&](const std::function<void(Core&)>& step) { step(core); }};
  keeper.record(now);
  int serial = 0;
  const auto run_jobs = [&](Duration lasting) {
    std::vector<Event> starts;
    std::vector<Event> ends;
    for (int user = 0; user < kUsers; ++user) {
      const std::string team = fmt::format("team-{}", user % kTeams);
      PodOf pod{fmt::format("train-resnet-{}", ++serial),
                gpus(1) + cores(7) + memory(Amount{30} << 30)};
      pod.in(team).queue(team).on("n").with(&Pod::created, now).with(&Pod::bound_at, now);
      pod.controls = Rare{Controls{.user = Symbol{fmt::format("user-{}@example.com", user)}}};
      starts.emplace_back(Object{pod});
      ends.emplace_back(Removal{.uid = pod.uid});
    }
    const Time next = now + lasting;
    core.apply(std::move(starts), now);
    core.apply(std::move(ends), now + Duration{1'234'567});
    core.take_actions();
    keeper.record(now = next);
  };
  for (int day = 0; day < kDays; ++day) {
    const int batches = day < kDays - kBusyDays ? 1 : 50;
    for (int batch = 0; batch < batches; ++batch) {
      run_jobs(Duration{std::chrono::days{1}} / batches);
    }
  }
  std::ptrdiff_t runs = 0;
  store.list({.type = codec::RecordType::Runs}, [&](const codec::UsageRecord& record) {
    runs += std::ranges::count(record.table, '\n') - 1;
  });
  require(runs > 0 && runs < serial, "the records did not fill up");
  print_under("all records, at their most", static_cast<double>(store.most_bytes) / kRecordMebibyte,
              64, "MiB");
  print_under("the largest record", static_cast<double>(store.largest) / 1024, 512, "KiB");
  print_figure("days of hours that are kept",
               static_cast<double>(store.names(codec::RecordType::Day).size()) / kTops, "days");
  print_figure("days of runs that are kept", static_cast<double>(runs) / 50'000, "days");
}

}  // namespace

void measure_usage(double scale) {
  print_heading("Usage records");
  measure_usage_steps(scale);
  print_heading("Usage records after 400 days, at 50,000 jobs a day by 1,000 users");
  measure_record_sizes();
}

}  // namespace muster::bench
