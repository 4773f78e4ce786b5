#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "cluster.hpp"
#include "https.hpp"

namespace muster::bench {

/// Lists and watches a generated cluster for one client, which must leave before this is destroyed.
/// It accepts every write, and shows the statuses of Queues and PodGroups in their watches.
class ApiServer {
 public:
  ApiServer(const Cluster& cluster, Tls& tls);
  ~ApiServer();

  [[nodiscard]] std::uint16_t port() const { return listener_.port(); }
  [[nodiscard]] std::size_t bindings() const { return bindings_; }
  [[nodiscard]] std::size_t evictions() const { return evictions_; }

  /// Only the watch shows it: a later list does not.
  void publish(Kind kind, std::string_view type, std::string_view object);
  /// Ends the pod watch with a 410, and waits until the client has listed every pod again.
  void force_relist();
  /// False if no pod is nominated for the node in good time.
  bool await_nomination(const std::string& node);

 private:
  void accept_clients(Tls& tls);
  void serve(Connection& connection);
  void get(Connection& connection, std::string_view target);
  void watch(Connection& connection, Kind kind, std::chrono::seconds timeout);
  void write(const Request& request);

  const Cluster& cluster_;
  Listener listener_;
  std::atomic<std::size_t> bindings_ = 0;
  std::atomic<std::size_t> evictions_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Kind, std::string> unsent_;
  std::set<std::string> nominated_;  ///< nodes, as JSON
  bool pods_expired_ = false;
  std::size_t pod_lists_ = 0;
  bool stopping_ = false;

  std::jthread acceptor_;  ///< last, so that it ends before what it uses
};

}  // namespace muster::bench
