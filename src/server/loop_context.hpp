#pragma once

// Boost 1.81's awaitable.hpp uses std::exchange without including this.
#include <utility>
//
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

#include "muster/model/enum_array.hpp"
#include "muster/server/loop.hpp"

namespace muster::server {

struct Loop::Context {
  boost::asio::io_context io{1};
  boost::asio::steady_timer alarm{io};
  boost::asio::signal_set signals{io, SIGTERM, SIGINT};
  struct Thread {
    boost::asio::thread_pool pool{1};
  };
  EnumArray<Worker, Thread> workers;

  boost::asio::thread_pool& pool(Worker worker) { return workers[worker].pool; }
};

}  // namespace muster::server
