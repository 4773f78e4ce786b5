#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "muster/codec/snapshot.hpp"
#include "muster/core/core.hpp"
#include "muster/kube/access.hpp"

namespace muster::kube {

class ApiServer;

/// The way to the core from any thread. Tasks run one at a time, in the order posted.
class Strand {
 public:
  using Task = std::function<void(Core& core, Time now)>;

  virtual ~Strand() = default;
  virtual void post(Task task) = 0;
  virtual void post_after(Duration delay, Task task) = 0;
};

/// What the source last told the core about itself.
struct Standing {
  bool synced = false;
  bool stale = false;
  Time stale_since;
  bool leading = true;
  std::string leader;  ///< the holder of the followed Lease; else empty
};

/// For metrics. Every key is a literal.
struct SourceStatistics {
  using CallCounts = std::map<std::pair<std::string_view, std::string_view>, std::uint64_t>;

  std::map<std::string_view, Duration> watch_age;  ///< since the API server was last heard
  std::map<std::string_view, std::uint64_t> undecodable;
  std::map<std::string_view, std::uint64_t> forbidden;  ///< 1 for a kind that it may not read
  CallCounts calls;                                     ///< by action and result
};

/// The cluster, as the core meets it: it supplies events and performs actions.
/// Call it on the strand only.
class Source {
 public:
  virtual ~Source() = default;

  virtual void start() = 0;
  /// Any action but `AnswerBind` and `Note`.
  virtual void perform(Action action) = 0;
  /// From now on, sends only the Bindings that it already has.
  virtual void wind_down() = 0;
  /// Some Binding has not been reported yet.
  [[nodiscard]] virtual bool binding() const = 0;
  /// The usage records have not had their last write yet.
  [[nodiscard]] virtual bool recording() const { return false; }

  [[nodiscard]] virtual const Standing& standing() const = 0;
  [[nodiscard]] virtual SourceStatistics statistics() const = 0;
  /// Null if there is none.
  [[nodiscard]] virtual ApiServer* api_server() { return nullptr; }
};

/// Two of the APIs are read only if they are chosen.
inline bool is_read(GroupApi api, const std::vector<GroupApi>& chosen) {
  return (api != GroupApi::SchedulerPlugins && api != GroupApi::Volcano) ||
         std::ranges::count(chosen, api) > 0;
}

struct ClusterOptions {
  std::vector<GroupApi> group_apis{GroupApi::SchedulerPlugins};
  std::string lease_namespace;
  std::string lease_name;  ///< empty to lead always
  std::string hostname;
  int api_qps = 500;
};

/// Throws `ConfigError` if the credentials cannot be used.
std::unique_ptr<Source> cluster_source(Strand& strand, Access access, ClusterOptions options);

/// A cluster that exists only in the core: each action changes the core's own objects.
std::unique_ptr<Source> snapshot_source(Strand& strand, codec::Snapshot snapshot,
                                        const std::vector<GroupApi>& group_apis,
                                        const Settings& settings);

}  // namespace muster::kube
