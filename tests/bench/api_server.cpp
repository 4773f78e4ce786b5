#include "api_server.hpp"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/system/system_error.hpp>
#include <vector>

#include "figures.hpp"
#include "muster/kube/requests.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;

/// 0 if it is absent.
std::size_t number_in(std::string_view target, const std::string& parameter) {
  const std::size_t found = target.find(parameter + "=");
  return found == std::string_view::npos
             ? 0
             : std::stoul(std::string{target.substr(found + parameter.size() + 1)});
}

std::string_view path_of(std::string_view target) { return target.substr(0, target.find('?')); }

std::string json_at(const std::string& text, std::string_view pointer) {
  return boost::json::serialize(boost::json::parse(text).at_pointer(pointer));
}

}  // namespace

ApiServer::ApiServer(const Cluster& cluster, Tls& tls)
    : cluster_(cluster), listener_(tls), acceptor_([this, &tls] { accept_clients(tls); }) {}

ApiServer::~ApiServer() {
  const std::scoped_lock lock{mutex_};
  stopping_ = true;
  changed_.notify_all();
  listener_.close();
}

void ApiServer::publish(Kind kind, std::string_view type, std::string_view object) {
  const std::scoped_lock lock{mutex_};
  unsent_[kind] += event_json(type, object);
  changed_.notify_all();
}

void ApiServer::force_relist() {
  std::unique_lock lock{mutex_};
  const std::size_t before = pod_lists_;
  pods_expired_ = true;
  changed_.notify_all();
  require(changed_.wait_for(lock, 10min, [&] { return pod_lists_ > before; }),
          "Muster did not list the pods again");
}

bool ApiServer::await_nomination(const std::string& node) {
  std::unique_lock lock{mutex_};
  return changed_.wait_for(lock, 20s, [&] { return nominated_.contains('"' + node + '"'); });
}

void ApiServer::accept_clients(Tls& tls) {
  std::vector<std::jthread> clients;
  try {
    while (true) {
      clients.emplace_back(
          [this, connection = Connection{tls, listener_}]() mutable { serve(connection); });
    }
  } catch (const boost::system::system_error&) {
    return;  // The listener was closed.
  }
}

void ApiServer::serve(Connection& connection) {
  try {
    connection.accept_handshake();
    while (true) {
      if (const Request request = connection.next_request(); request.method == "GET") {
        get(connection, request.target);
      } else {
        write(request);
        connection.reply(request.method == "POST" ? 201 : 200, "{}");
      }
    }
  } catch (const boost::system::system_error&) {
    return;  // The client left.
  }
}

void ApiServer::get(Connection& connection, std::string_view target) {
  const auto* kind = std::ranges::find(kKinds, path_of(target),
                                       [](Kind each) { return kube::collection_of(each).path; });
  if (kind == kKinds.end()) {
    connection.reply(404, "{}");
    return;
  }
  if (target.find("watch=") != std::string_view::npos) {
    watch(connection, *kind, std::chrono::seconds{number_in(target, "timeoutSeconds")});
    return;
  }
  const std::size_t first = number_in(target, "continue");
  const std::size_t limit = number_in(target, "limit");
  connection.reply(200, cluster_.page(*kind, first, limit));
  if (*kind == Kind::Pod && first + limit >= cluster_.count(Kind::Pod)) {
    const std::scoped_lock lock{mutex_};
    ++pod_lists_;
    changed_.notify_all();
  }
}

void ApiServer::watch(Connection& connection, Kind kind, std::chrono::seconds timeout) {
  const auto end = std::chrono::steady_clock::now() + timeout;
  const auto expired = [&] { return kind == Kind::Pod && pods_expired_; };
  connection.begin_chunks();
  for (bool open = true; open;) {
    std::unique_lock lock{mutex_};
    changed_.wait_until(lock, end,
                        [&] { return stopping_ || expired() || !unsent_[kind].empty(); });
    std::string lines = std::exchange(unsent_[kind], {});
    open = !stopping_ && !expired() && std::chrono::steady_clock::now() < end;
    if (expired()) {
      lines += event_json("ERROR", R"({"code":410,"message":"too old resource version"})");
      pods_expired_ = false;
    }
    lock.unlock();
    if (!lines.empty()) {
      connection.send_chunk(lines);
    }
  }
  connection.send_chunk("");
}

void ApiServer::write(const Request& request) {
  const std::string_view path = path_of(request.target);
  const std::string_view object = path.substr(0, path.rfind('/'));
  if (path.ends_with("/binding")) {
    ++bindings_;
  } else if (path.ends_with("/eviction")) {
    ++evictions_;
  } else if (request.body.find(R"("nominatedNodeName":")") != std::string::npos) {
    const std::scoped_lock lock{mutex_};
    nominated_.insert(json_at(request.body, "/status/nominatedNodeName"));
    changed_.notify_all();
  } else if (path.find("/queues/") != std::string_view::npos) {
    publish(Kind::Queue, "MODIFIED",
            cluster_.queue(Cluster::place_of(object), json_at(request.body, "/0/value")));
  } else if (path.find("/reservations/") != std::string_view::npos) {
    publish(Kind::Reservation, "MODIFIED",
            cluster_.reservation(Cluster::place_of(object), json_at(request.body, "/0/value")));
  } else if (path.find("/podgroups/") != std::string_view::npos) {
    publish(Kind::PodGroup, "MODIFIED",
            cluster_.pod_group(Cluster::place_of(object), json_at(request.body, "/status")));
  }
}

}  // namespace muster::bench
