#include "watcher.hpp"

#include "muster/kube/log.hpp"
#include "pause.hpp"

namespace muster::kube {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Failure = WatchRecovery::Failure;

constexpr std::size_t kPageSize = 500;
/// Short, because only a watch that outlasts this is known to be dead. Renewing one costs little.
constexpr Duration kShortestWatch = 20s;
constexpr Duration kLongestWatch = 30s;
/// Several times the largest object that etcd stores.
constexpr std::size_t kMaxLineSize = std::size_t{32} << 20;
constexpr auto kRepeatedWarningInterval = 30s;

Failure failure_of(const ApiReply& reply) {
  return {.status = reply.status, .message = reply.message, .retry_after = reply.retry_after};
}

template <typename Item>
class Watcher {
 public:
  Watcher(ApiServer& server, Collection collection, Feed<Item> feed, WatchFigures& figures,
          const std::stop_token& stop)
      : collection_(std::move(collection)),
        feed_(std::move(feed)),
        figures_(figures),
        stop_(stop),
        connection_(server, stop),
        recovery_(collection_.served, random_()) {}

  void run() {
    while (pause_for(recovery_.delay(), stop_)) {
      const bool was_missing = recovery_.missing();
      if (recovery_.call() == WatchRecovery::Call::Watch) {
        watch();
      } else {
        list();
      }
      if (recovery_.missing() && !was_missing) {
        log::info("{} is not installed; treating it as empty until it is", collection_.resource);
        feed_.begin_list();
        feed_.end_list(false);
      }
      publish_liveness();
    }
  }

 private:
  void list() {
    const bool probe = recovery_.call() == WatchRecovery::Call::Probe;
    const auto read_page = [&] {
      return connection_.call(
          list_request(collection_, probe ? 1 : kPageSize, recovery_.continue_token()));
    };
    ApiReply reply = read_page();
    std::vector<std::string>& others = collection_.other_paths;
    for (std::size_t tried = 0; reply.status == 404 && tried < others.size(); ++tried) {
      others.push_back(std::exchange(collection_.path, others.front()));
      others.erase(others.begin());
      reply = read_page();
    }
    if (!reply.ok()) {
      fail(failure_of(reply));
      return;
    }
    try {
      codec::ListPageOf<Item> page = feed_.decode_page(reply.body);
      figures_.last_heard = Clock::now();
      if (probe) {
        recovery_.probed(page.resource_version);
      } else {
        take_page(std::move(page));
      }
    } catch (const codec::DecodeError& error) {
      fail({.message = error.what()});
    }
  }

  void take_page(codec::ListPageOf<Item> page) {
    if (recovery_.continue_token().empty()) {
      feed_.begin_list();
    }
    for (const codec::Unreadable& object : page.unreadable) {
      skip(object.problem);
    }
    feed_.deliver(std::move(page.items), stop_);
    if (page.continue_token.empty()) {
      feed_.end_list(true);
      log::debug("listed {}", collection_.resource);
    }
    recovery_.listed(std::move(page.continue_token), std::move(page.resource_version));
  }

  void watch() {
    const Duration lasting{std::uniform_int_distribution<Duration::rep>{
        kShortestWatch.count(), kLongestWatch.count()}(random_)};
    const Clock::time_point start = Clock::now();
    std::string unread;
    std::optional<Failure> failure;
    const ApiReply reply =
        connection_.stream(watch_request(collection_, recovery_.resource_version(), lasting),
                           [&](std::string_view part) {
                             figures_.last_heard = Clock::now();
                             failure = take_lines(unread, part);
                             if (!failure) {
                               recovery_.opened();
                               figures_.forbidden = false;
                               publish_liveness();
                             }
                             return !failure;
                           });
    if (!failure && !reply.ok()) {
      failure = failure_of(reply);
    }
    recovery_.closed(std::chrono::floor<Duration>(Clock::now() - start), failure);
    if (failure) {
      explain(*failure);
    }
  }

  /// Delivers the lines that `part` completes, and leaves the rest in `unread`.
  std::optional<Failure> take_lines(std::string& unread, std::string_view part) {
    std::vector<Item> items;
    std::optional<Failure> failure;
    for (std::size_t end = 0; !failure && (end = part.find('\n')) != std::string_view::npos;) {
      const std::string_view tail = part.substr(0, end);
      failure = take_line(unread.empty() ? tail : unread.append(tail), items);
      unread.clear();
      part.remove_prefix(end + 1);
    }
    if (!items.empty()) {
      feed_.deliver(std::move(items), stop_);
    }
    if (unread.append(part).size() > kMaxLineSize) {
      // The list that follows a 410 moves past it, where a new watch would meet it again.
      return Failure{.status = 410, .message = "an event is too large"};
    }
    return failure;
  }

  std::optional<Failure> take_line(std::string_view text, std::vector<Item>& items) {
    try {
      codec::WatchLineOf<Item> line = feed_.decode_line(text);
      if (const auto* status = std::get_if<codec::Status>(&line.content)) {
        return Failure{.status = status->code, .message = status->message};
      }
      if (const auto* object = std::get_if<codec::Unreadable>(&line.content)) {
        skip(object->problem);
      } else if (Item* item = std::get_if<Item>(&line.content)) {
        items.push_back(std::move(*item));
      }
      recovery_.saw(std::move(line.resource_version));
    } catch (const codec::DecodeError& error) {
      skip(error.what());
    }
    return std::nullopt;
  }

  void skip(std::string_view problem) {
    ++figures_.undecodable;
    log::warning("skipping one of {}: {}", collection_.resource, problem);
  }

  void fail(const Failure& failure) {
    recovery_.failed(failure);
    explain(failure);
  }

  void explain(const Failure& failure) {
    figures_.forbidden = failure.status == 403;
    if (failure.status == 404 && recovery_.missing()) {
      figures_.last_heard = Clock::now();
      return;
    }
    if (stop_.stop_requested() ||
        (failure.message == last_warning_ && Clock::now() < next_repeat_)) {
      return;
    }
    last_warning_ = failure.message;
    next_repeat_ = Clock::now() + kRepeatedWarningInterval;
    if (failure.status == 403) {
      log::error("grant Muster \"list\" and \"watch\" on {}: {}", collection_.resource,
                 failure.message);
    } else {
      log::at(failure.status == 410 ? log::Level::Info : log::Level::Warning,
              "cannot follow {}, trying again: {}", collection_.resource, failure.message);
    }
  }

  void publish_liveness() {
    if (recovery_.live() != live_) {
      live_ = recovery_.live();
      feed_.set_live(live_);
    }
  }

  Collection collection_;
  const Feed<Item> feed_;
  WatchFigures& figures_;
  const std::stop_token stop_;
  ApiConnection connection_;
  std::random_device random_;
  WatchRecovery recovery_;
  bool live_ = false;
  std::string last_warning_;
  Clock::time_point next_repeat_;
};

}  // namespace

template <typename Item>
std::jthread start_watcher(ApiServer& server, Collection collection, Feed<Item> feed,
                           WatchFigures& figures) {
  return std::jthread{[&server, &figures, collection = std::move(collection),
                       feed = std::move(feed)](const std::stop_token& stop) {
    Watcher<Item>{server, collection, feed, figures, stop}.run();
  }};
}

template std::jthread start_watcher(ApiServer&, Collection, Feed<Event>, WatchFigures&);
template std::jthread start_watcher(ApiServer&, Collection, Feed<codec::Lease>, WatchFigures&);

}  // namespace muster::kube
