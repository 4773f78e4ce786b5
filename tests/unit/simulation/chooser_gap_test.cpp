// The victim chooser beside an exhaustive search. docs/performance.md quotes what this prints.
#include <bit>

#include "muster/core/core.hpp"
#include "property.hpp"
#include "truth.hpp"

namespace muster::testing {
namespace {

/// A full node of pods that differ only in size, so that the fewest victims is the best answer.
struct Puzzle {
  explicit Puzzle(Dice& dice) {
    const auto size = [&](int most) {
      return cores(dice.roll(1, most)) + memory(dice.roll(1, most));
    };
    for (int count = dice.roll(4, 10); count > 0; --count) {
      residents.push_back(PodOf("r" + std::to_string(count), size(8)).on("n"));
    }
    request = size(16);
  }

  [[nodiscard]] bool frees_enough(unsigned victims) const {
    Amount cpu = 0;
    Amount bytes = 0;
    for (std::size_t i = 0; i < residents.size(); ++i) {
      cpu += (victims >> i & 1U) * (*residents[i].request)[cpu_resource()];
      bytes += (victims >> i & 1U) * (*residents[i].request)[memory_name];
    }
    return cpu >= request[cpu_resource()] && bytes >= request[memory_name];
  }

  /// 0 if no victims would do.
  [[nodiscard]] int fewest() const {
    int best = 0;
    for (unsigned victims = 1; victims < 1U << residents.size(); ++victims) {
      best = (best == 0 || std::popcount(victims) < best) && frees_enough(victims)
                 ? std::popcount(victims)
                 : best;
    }
    return best;
  }

  /// The least that any victims free beyond the request, with cores and memory units counted alike.
  [[nodiscard]] double least_freed() const {
    double best = 1e9;
    for (unsigned victims = 1; victims < 1U << residents.size(); ++victims) {
      best = frees_enough(victims) ? std::min(best, freed(victims)) : best;
    }
    return best;
  }

  [[nodiscard]] double freed(unsigned victims) const {
    Amount total = 0;
    for (std::size_t i = 0; i < residents.size(); ++i) {
      total += (victims >> i & 1U) * (((*residents[i].request)[cpu_resource()] / kCore) +
                                      (*residents[i].request)[memory_name]);
    }
    return static_cast<double>(total);
  }

  [[nodiscard]] unsigned chosen() const {
    Resources size;
    Core core{{}};
    for (const Pod& pod : residents) {
      size += *pod.request - slots(1);
      core.apply({pod}, kStart);
    }
    core.apply({NodeOf("n", size)}, kStart);
    core.set_synced(kStart);
    unsigned victims = 0;
    for (const Victims& on_node :
         core.preempt(PodOf("p", request).rank(1), {{.node = "n"}}, Mode::DryRun, kStart).nodes) {
      for (const std::string& uid : on_node.uids) {
        victims |= 1U << (std::ranges::find(residents, uid, &Pod::uid) - residents.begin());
      }
    }
    return victims;
  }

  Symbol memory_name{"memory"};
  Pods residents;
  Resources request;
};

}  // namespace

TEST_CASE("the chooser finds victims whenever an exhaustive search does, and none to spare") {
  int solved = 0;
  int with_fewest = 0;
  int extra_victims = 0;
  double freed = 0;
  double least_freed = 0;
  for_all_worlds(500, [&](Dice& dice) {
    const Puzzle puzzle{dice};
    const unsigned victims = puzzle.chosen();
    const int fewest = puzzle.fewest();
    require((victims == 0) == (fewest == 0),
            "the chooser and the search disagree on whether it fits");
    if (victims == 0) {
      return;
    }
    require(puzzle.frees_enough(victims), "too few victims");
    for (unsigned one = 1; one <= victims; one <<= 1U) {
      require((victims & one) == 0 || !puzzle.frees_enough(victims & ~one),
              "a victim could have been spared");
    }
    ++solved;
    with_fewest += std::popcount(victims) == fewest ? 1 : 0;
    extra_victims += std::popcount(victims) - fewest;
    freed += puzzle.freed(victims);
    least_freed += puzzle.least_freed();
  });
  MESSAGE(solved, " cases: fewest victims in ", with_fewest, ", ", extra_victims,
          " extra victims in all, ", freed / least_freed, " times the least resources");
  CHECK(freed / least_freed < 1.35);
}

}  // namespace muster::testing
