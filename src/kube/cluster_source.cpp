
#include <algorithm>
#include <deque>

#include "action_writer.hpp"
#include "inbox.hpp"
#include "muster/kube/lease_follower.hpp"
#include "muster/kube/log.hpp"
#include "muster/kube/source.hpp"
#include "usage_recorder.hpp"
#include "watcher.hpp"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A watch that has just opened may still be catching up, or about to report a 410.
constexpr Duration kSettlingTime = 500ms;
constexpr Duration kDateResolution = 1s;
constexpr Duration kBetweenClockChecks = 2s;
constexpr Duration kLeadWorthAWarning = 30s;

class ClusterSource final : public Source {
 public:
  ClusterSource(Strand& strand, Access access, ClusterOptions options)
      : strand_(strand),
        options_(std::move(options)),
        server_(std::move(access)),
        writer_(strand, server_, options_.hostname, options_.api_qps),
        inbox_(strand),
        lease_(options_.hostname),
        recorder_(strand, server_) {}

  ~ClusterSource() override {
    stop_.request_stop();
    for (Watch& watch : watches_) {
      watch.thread.request_stop();
    }
  }

  void start() override {
    log::info("reading the cluster at {}", server_.url());
    strand_.post([this](Core& core, Time now) {
      core.measure_usage();
      keep_comparing_clocks(core, now);
    });
    if (!options_.lease_name.empty()) {
      strand_.post([this](Core& core, Time now) { judge_leadership(core, now); });
      watch_lease();
    }
    for (const KindInfo& info : kKinds) {
      if (is_read(api_of(info.kind), options_.group_apis)) {
        watch_objects(info.kind);
      }
    }
  }

  void perform(Action action) override { writer_.push(std::move(action)); }

  void wind_down() override {
    writer_.wind_down();
    recorder_.wind_down();
  }
  [[nodiscard]] bool recording() const override { return recorder_.recording(); }
  [[nodiscard]] bool binding() const override { return writer_.binding(); }
  [[nodiscard]] const Standing& standing() const override { return standing_; }
  [[nodiscard]] ApiServer* api_server() override { return &server_; }

  [[nodiscard]] SourceStatistics statistics() const override {
    SourceStatistics statistics{.calls = writer_.counts()};
    recorder_.add_counts(statistics.calls);
    for (const Watch& watch : watches_) {
      const Clock::time_point heard = watch.figures.last_heard;
      statistics.watch_age[watch.label] = std::chrono::floor<Duration>(Clock::now() - heard);
      statistics.undecodable[watch.label] = watch.figures.undecodable;
      statistics.forbidden[watch.label] = watch.figures.forbidden ? 1 : 0;
    }
    return statistics;
  }

 private:
  struct Watch {
    std::string_view label;
    bool live = false;  ///< as the strand knows it
    bool was_live = false;
    WatchFigures figures;
    std::jthread thread;
  };

  template <typename Item>
  void add_watch(const Collection& collection, Feed<Item> feed) {
    Watch& watch = watches_.emplace_back();
    watch.label = collection.label;
    feed.set_live = [this, &watch](bool live) {
      inbox_.push([this, &watch, live](Core& core, Time now) {
        watch.live = live;
        watch.was_live |= live;
        judge_freshness(core, now);
      });
    };
    watch.thread = start_watcher(server_, collection, std::move(feed), watch.figures);
  }

  void watch_objects(Kind kind) {
    add_watch<Event>(
        collection_of(kind),
        {.decode_page =
             [kind](std::string_view body) { return codec::decode_list_page(kind, body); },
         .decode_line =
             [kind](std::string_view line) { return codec::decode_watch_line(kind, line); },
         .begin_list =
             [this, kind] {
               if (kind == Kind::Pod) {
                 read_version();
               }
               inbox_.push([kind](Core& core, Time) { core.begin_list(kind); });
             },
         .deliver = [this](std::vector<Event> events,
                           const std::stop_token& stop) { inbox_.push(std::move(events), stop); },
         .end_list =
             [this, kind](bool watched) {
               inbox_.push(
                   [kind, watched](Core& core, Time now) { core.end_list(kind, now, watched); });
             }});
  }

  /// On the thread that lists pods, so that the core knows the version before it counts them.
  void read_version() {
    const ApiReply reply =
        ApiConnection{server_, stop_.get_token()}.call({.target = "/version", .timeout = 10s});
    if (const auto minor = reply.ok() ? codec::decode_minor_version(reply.body) : std::nullopt) {
      inbox_.push([minor](Core& core, Time) { core.set_server_version(*minor); });
    }
  }

  void watch_lease() {
    // The selector matches one Lease at most, so a list is one page, and an empty one means none.
    const auto deliver = [this](const std::vector<codec::Lease>& leases, const std::stop_token&) {
      for (const codec::Lease& lease : leases.empty() ? std::vector<codec::Lease>(1) : leases) {
        inbox_.push([this, lease](Core& core, Time now) {
          lease_.observe(lease, now);
          judge_leadership(core, now);
        });
      }
    };
    add_watch<codec::Lease>(lease_collection(options_.lease_namespace, options_.lease_name),
                            {.decode_page = codec::decode_lease_list_page,
                             .decode_line = codec::decode_lease_watch_line,
                             .begin_list = [] {},
                             .deliver = deliver,
                             .end_list = [](bool) {}});
  }

  /// A clock that is ahead of the API server's would see jobs pass their limits too early.
  void compare_clocks(Core& core, Time now) {
    const Duration lead =
        std::max(Duration{}, now - server_.time().value_or(now) - kDateResolution);
    if (lead > kLeadWorthAWarning && !std::exchange(warned_of_clock_, true)) {
      log::warning("this host's clock is {} s ahead of the API server's", lead / 1s);
    }
    core.set_clock_lead(lead);
  }

  void keep_comparing_clocks(Core& core, Time now) {
    compare_clocks(core, now);
    strand_.post_after(kBetweenClockChecks, [this](Core& later_core, Time later) {
      keep_comparing_clocks(later_core, later);
    });
  }

  void judge_freshness(Core& core, Time now) {
    const std::uint64_t change = ++liveness_changes_;
    compare_clocks(core, now);
    const bool live = std::ranges::all_of(watches_, &Watch::live);
    if (!standing_.synced) {
      if (std::ranges::all_of(watches_, &Watch::was_live)) {
        set_stale(!live, core, now);
        standing_.synced = true;
        core.set_synced(now);
        recorder_.set_standing(standing_);
        log::info("the cache is synced");
      }
    } else if (!live) {
      set_stale(true, core, now);
    } else {
      strand_.post_after(kSettlingTime, [this, change](Core& later_core, Time later) {
        if (change == liveness_changes_) {
          set_stale(false, later_core, later);
        }
      });
    }
  }

  void set_stale(bool stale, Core& core, Time now) {
    if (stale != standing_.stale) {
      standing_.stale = stale;
      standing_.stale_since = now;
      writer_.set_stale(stale);
      core.set_stale(stale, now);
      recorder_.set_standing(standing_);
      log::info("the cache is {}", stale ? "stale; evictions are paused" : "live again");
    }
  }

  void judge_leadership(Core& core, Time now) {
    const bool leading = lease_.leading(now);
    const std::string leader = lease_.leader(now);
    const Duration left = lease_.expires() - now;
    writer_.lead_until(leading ? Clock::now() + left : Clock::time_point::min());
    if (leading != standing_.leading || leader != standing_.leader) {
      standing_.leading = leading;
      standing_.leader = leader;
      core.set_leading(leading, leader, now);
      recorder_.set_standing(standing_);
      log::info("{}; the Lease is held by {}", leading ? "leading" : "standing by",
                leader.empty() ? "nobody" : leader);
    }
    if (left > Duration{} && lease_.expires() < next_lease_check_) {
      next_lease_check_ = lease_.expires();
      strand_.post_after(left, [this, check = next_lease_check_](Core& later_core, Time later) {
        if (check == next_lease_check_) {
          next_lease_check_ = kNever;
          judge_leadership(later_core, later);
        }
      });
    }
  }

  Strand& strand_;
  const ClusterOptions options_;
  ApiServer server_;
  ActionWriter writer_;
  Inbox inbox_;
  Standing standing_;
  LeaseFollower lease_;
  UsageRecorder recorder_;
  Time next_lease_check_ = kNever;
  std::uint64_t liveness_changes_ = 0;
  bool warned_of_clock_ = false;
  std::stop_source stop_;
  std::deque<Watch> watches_;  ///< last, so that its threads end before what they use
};

}  // namespace

std::unique_ptr<Source> cluster_source(Strand& strand, Access access, ClusterOptions options) {
  return std::make_unique<ClusterSource>(strand, std::move(access), std::move(options));
}

}  // namespace muster::kube
