#include "muster/server/loop.hpp"

#include <boost/asio/post.hpp>

#include "loop_context.hpp"

namespace muster::server {

namespace asio = boost::asio;
using boost::system::error_code;

Loop::Loop() : context_(std::make_unique<Context>()) {}
Loop::~Loop() = default;

void Loop::post(Task task) { asio::post(context_->io, std::move(task)); }

void Loop::post_after(Duration delay, Task task) {
  auto timer = std::make_shared<asio::steady_timer>(context_->io, delay);
  timer->async_wait([timer, task = std::move(task)](error_code) { task(); });
}

void Loop::set_alarm(Clock::time_point when, Task task) {
  context_->alarm.expires_at(when);
  context_->alarm.async_wait([task = std::move(task)](error_code replaced) {
    if (!replaced) {
      task();
    }
  });
}

void Loop::offload(Worker worker, Task work, Task then) {
  asio::post(context_->pool(worker),
             [this, work = std::move(work), then = std::move(then)]() mutable {
               std::exchange(work, nullptr)();
               post(std::exchange(then, nullptr));
             });
}

void Loop::on_termination(Task task) {
  context_->signals.async_wait([task = std::move(task)](error_code cancelled, int /*signal*/) {
    if (!cancelled) {
      task();
    }
  });
}

void Loop::run() {
  context_->io.run();
  for (const Worker each : kAll<Worker>) {
    asio::thread_pool& worker = context_->pool(each);
    worker.stop();
    worker.join();
  }
}

void Loop::stop() { context_->io.stop(); }

}  // namespace muster::server
