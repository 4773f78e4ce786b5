#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "muster/codec/watch.hpp"
#include "muster/kube/requests.hpp"
#include "muster/kube/watch_recovery.hpp"

namespace muster::kube {

/// What a watcher does with a collection of `Item`s. All are called on the watcher's thread.
template <typename Item>
struct Feed {
  std::function<codec::ListPageOf<Item>(std::string_view body)> decode_page;
  std::function<codec::WatchLineOf<Item>(std::string_view line)> decode_line;
  std::function<void()> begin_list;
  std::function<void(std::vector<Item> items, const std::stop_token& stop)> deliver;
  /// `watched` is false for a collection that is missing, and so counts as empty.
  std::function<void(bool watched)> end_list;
  /// Called on each change. A collection is not live at first.
  std::function<void(bool live)> set_live;
};

/// What any thread may read of a watcher.
struct WatchFigures {
  std::atomic<std::chrono::steady_clock::time_point> last_heard{std::chrono::steady_clock::now()};
  std::atomic<std::uint64_t> undecodable{0};
  std::atomic<bool> forbidden{false};  ///< Muster's role does not let it list or watch
};

/// Starts the thread that lists, watches and decodes one collection, as `WatchRecovery` directs.
/// `Item` is `Event` or `codec::Lease`.
template <typename Item>
std::jthread start_watcher(ApiServer& server, Collection collection, Feed<Item> feed,
                           WatchFigures& figures);

}  // namespace muster::kube
