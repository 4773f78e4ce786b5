#include "open_pages.hpp"

#include <fmt/format.h>

#include <future>
#include <thread>

namespace muster::bench {
namespace {

constexpr int kOpenPages = 10;
constexpr int kRefreshes = 6;
constexpr std::chrono::milliseconds kBetweenRefreshes{5000};

/// As web/main.js asks: all at once, each on a connection of its own.
Samples keep_page_open(Tls& tls, std::uint16_t port, const PodShape& open,
                       std::chrono::steady_clock::time_point first) {
  const std::vector<std::string> targets{
      fmt::format("/ui/namespaces/{}/musterjobs/{}", open.ns,
                  open.owner.empty() ? open.name : open.owner),
      "/ui/musterjobs?brief=true&order=line&limit=10",
      "/ui/musterjobs?brief=true&order=line&limit=8&fieldSelector=status.state%3DWaiting",
      "/ui/musterjobs?brief=true&order=line&limit=8&fieldSelector=status.wait.rule%3Dnodes-coming",
      "/ui/musterreservations",
      "/ui/musterjobs?brief=true&limit=1&fieldSelector=status.state%3DRunning",
      "/ui/musterqueues?brief=true",
      "/ui/musternodes?brief=true"};
  std::vector<Connection> connections;
  connections.reserve(targets.size());
  while (connections.size() < targets.size()) {
    connections.emplace_back(tls, port);
  }
  Samples took;
  for (int refresh = 0; refresh < kRefreshes; ++refresh) {
    std::this_thread::sleep_until(first + (refresh * kBetweenRefreshes));
    took.push_back(milliseconds_of([&] {
      for (std::size_t i = 0; i < targets.size(); ++i) {
        connections[i].send(targets[i]);
      }
      for (std::size_t i = 0; i < targets.size(); ++i) {
        const Reply reply = connections[i].receive();
        require(reply.status == 200, targets[i] + ": " + reply.body.substr(0, 300));
        require(i != 0 || reply.body.find("wouldEvict") != std::string::npos,
                "the open job was not explained");
      }
    }));
  }
  return took;
}

}  // namespace

Samples keep_pages_open(Tls& tls, std::uint16_t port, const PodShape& open) {
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::future<Samples>> pages;
  pages.reserve(kOpenPages);
  for (int page = 0; page < kOpenPages; ++page) {
    // Half refresh at the same moment, which is worst for the loop. The rest are spread out, which
    // is worst for sharing what was read.
    const auto first = start + (page % 2 * page * kBetweenRefreshes / kOpenPages);
    pages.push_back(std::async(std::launch::async,
                               [&, first] { return keep_page_open(tls, port, open, first); }));
  }
  Samples all;
  for (std::future<Samples>& page : pages) {
    const Samples took = page.get();
    all.insert(all.end(), took.begin(), took.end());
  }
  return all;
}

}  // namespace muster::bench
