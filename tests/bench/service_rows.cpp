#include <fmt/format.h>

#include <boost/json/parse.hpp>
#include <boost/system/system_error.hpp>
#include <fstream>
#include <future>

#include "api_server.hpp"
#include "figures.hpp"
#include "muster/cache/shape_census.hpp"
#include "open_pages.hpp"
#include "process.hpp"
#include "rows.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

constexpr std::size_t kSample = 500;
constexpr std::size_t kCalls = 2000;
constexpr std::size_t kHeldGroups = 20;
constexpr std::size_t kHeldPerGroup = 100;
constexpr double kLongestWait = 50;
constexpr double kMostMegabytes = 300;

template <typename Condition>
void wait_until(Condition condition, std::chrono::seconds limit, std::string_view otherwise) {
  const auto end = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    require(std::chrono::steady_clock::now() < end, otherwise);
    std::this_thread::sleep_for(10ms);
  }
}

/// Empty if the filter passed none.
std::string first_passed(const Reply& reply) {
  require(reply.status == 200, reply.body);
  const boost::json::value answer = boost::json::parse(reply.body);
  const boost::json::array& names = answer.at("NodeNames").as_array();
  return names.empty() ? "" : std::string{names.front().as_string().c_str()};
}

fs::path write_kubeconfig(const fs::path& folder, std::uint16_t port) {
  fs::path path = folder / "kubeconfig";
  std::ofstream{path} << fmt::format(R"(current-context: bench
contexts: [{{name: bench, context: {{cluster: bench, user: bench}}}}]
users: [{{name: bench, user: {{token: unchecked}}}}]
clusters:
- name: bench
  cluster: {{server: "https://127.0.0.1:{}", certificate-authority: tls.crt}}
)",
                                     port);
  return path;
}

class ServiceBench {
 public:
  ServiceBench(double scale, const fs::path& program, const fs::path& folder,
               const std::string& placement, Flavour flavour = Flavour::Plain)
      : cluster_(scale, scale, flavour),
        tls_(folder),
        api_(cluster_, tls_),
        port_(Listener{tls_}.port()),
        muster_(
            {program, "serve", "--kubeconfig", write_kubeconfig(folder, api_.port()), "--listen",
             fmt::format("127.0.0.1:{}", port_), "--tls-cert", folder / "tls.crt", "--tls-key",
             folder / "tls.key", "--group-timeout", "5m", "--placement", placement},
            folder / "muster.log"),
        log_(folder / "muster.log") {}

  void run() {
    print_start();
    print_figure("peak resident memory, once ready", muster_.peak_megabytes(), "MB");

    print_longest_wait("admission", [&] { stir_admission(); });
    const double before = print_filter("filter over TLS", kSample, 1);
    print_filter("filter over TLS", 5000, 5);
    print_longest_wait("a relist", [&] {
      api_.force_relist();
      std::this_thread::sleep_for(1s);  // The last page is still to be applied.
    });
    print_under("peak resident memory, with the relist", muster_.peak_megabytes(), kMostMegabytes,
                "MB");
    print_dumps();
    print_under("peak resident memory, with the dumps", muster_.peak_megabytes(), kMostMegabytes,
                "MB");
    print_held_binds(before);
    require(api_.evictions() == 0, "the backlog is not blocked: Muster evicted a pod");
  }

  void run_pages() {
    print_start();
    const double quiet = muster_.peak_megabytes();
    Samples refreshes;
    print_longest_wait("ten open pages",
                       [&] { refreshes = keep_pages_open(tls_, port_, cluster_.blocked_pod()); });
    print_figure("a page's refresh, median", quantile(refreshes, 0.5), "ms");
    print_figure("a page's refresh, longest", quantile(refreshes, 1), "ms");
    print_figure("peak resident memory, added by the pages", muster_.peak_megabytes() - quiet,
                 "MB");
  }

  void run_briefly(std::optional<double> most_megabytes) {
    print_start();
    print_longest_wait("admission", [&] { stir_admission(); });
    print_filter("filter over TLS", kSample, 1);
    print_filter("filter over TLS", 5000, 5);
    print_dumps();
    constexpr std::string_view kPeak = "peak resident memory, with the dumps";
    most_megabytes ? print_under(kPeak, muster_.peak_megabytes(), *most_megabytes, "MB")
                   : print_figure(kPeak, muster_.peak_megabytes(), "MB");
    require(api_.evictions() == 0, "the backlog is not blocked: Muster evicted a pod");
  }

  /// With free devices on every node, filter must allocate on each node that it is offered.
  void run_devices(double most_megabytes) {
    run_briefly(most_megabytes);
    for (std::size_t node = 0; node < cluster_.nodes(); ++node) {
      for (const std::size_t device : {6U, 7U}) {
        api_.publish(Kind::ResourceClaim, "DELETED",
                     cluster_.object(Kind::ResourceClaim, (8 * node) + device));
      }
    }
    free_gpus_of_each_node();
    probe_gpus_ = 1;
    probe_name_ = "gpu-probe";
    print_filter("filter of a GPU pod", kSample, 5);
    print_filter("filter of a GPU pod", 5000, 50);
  }

  /// Each round frees a node's GPUs, which a third of the backlog could use, and waits until a pod
  /// is sent there.
  void run_churn() {
    print_start();
    Samples handovers;
    print_longest_wait("churn", [&] {
      for (std::size_t node = 0; node < std::min<std::size_t>(100, cluster_.nodes()); ++node) {
        publish("DELETED", {cluster_.gpu_pod(node, 2), cluster_.gpu_pod(node, 3)});
        handovers.push_back(milliseconds_of([&] {
          require(api_.await_nomination(cluster_.node_names(node, 1).front()),
                  "freed GPUs went to nobody");
        }));
      }
    });
    print_figure("from freed GPUs to the next pod's nomination, median", quantile(handovers, 0.5),
                 "ms");
    print_figure("the same, longest", quantile(handovers, 1), "ms");
    print_filter("filter over TLS", kSample, 1);
    print_filter("filter over TLS", 5000, 5);
    print_figure("peak resident memory", muster_.peak_megabytes(), "MB");
  }

  /// Auto's cost grows with the shapes that it weighs, so the probes fill every place for one.
  void run_auto() {
    print_start();
    free_gpus_of_each_node();
    for (const std::size_t gpus : {1U, 0U}) {
      probe_gpus_ = gpus;
      probe_name_ = gpus == 0 ? "cpu-probe" : "gpu-probe";
      const std::string_view what =
          gpus == 0 ? "filter of a pod with no GPU" : "filter of a GPU pod";
      print_filter(what, kSample, 1);
      print_filter(what, 5000, 5);
    }
  }

 private:
  void free_gpus_of_each_node() {
    for (std::size_t node = 0; node < cluster_.nodes(); ++node) {
      publish("DELETED", {cluster_.gpu_pod(node, 3)});
    }
    Connection connection{tls_, port_};
    const PodShape last = cluster_.gpu_pod(cluster_.nodes() - 1, 3);
    const std::string target = fmt::format("/v1/pods/{}/{}", last.ns, last.name);
    wait_until([&] { return connection.call(target).status == 404; }, 60s, "no GPU came free");
  }

  void print_start() {
    const double start = milliseconds_of(
        [&] { wait_until([&] { return ready(); }, 1200s, "Muster did not become ready"); });
    print_figure("from start to ready", start / 1000, "s");
  }

  bool ready() {
    require(muster_.running(), "Muster exited; see " + log_.string());
    try {
      return Connection{tls_, port_}.call("/readyz").status == 200;
    } catch (const boost::system::system_error&) {
      return false;
    }
  }

  /// Real filter calls, one after another as kube-scheduler makes them, while `more` says so.
  /// `in_line` counts the pods that must wait for the line to be served.
  template <typename More>
  Samples filter_times(std::size_t offered, More more, std::size_t& in_line) {
    std::vector<std::string> bodies;
    for (std::size_t number = 0; number < ShapeCensus::kPlaces; ++number) {
      PodShape pod = cluster_.newcomer(fmt::format("{}-{}", probe_name_, number));
      pod.millicores = 500 + (50 * number);
      pod.gpus = probe_gpus_;
      bodies.push_back(filter_body(pod, cluster_.node_names(number * kSample, offered)));
    }
    Connection connection{tls_, port_};
    Samples samples;
    do {
      Reply reply;
      const std::string& body = bodies[samples.size() % bodies.size()];
      samples.push_back(milliseconds_of([&] { reply = connection.call("/filter", body); }));
      if (reply.body.find("waits its turn") != std::string::npos) {
        ++in_line;
      } else {
        require(!first_passed(reply).empty(),
                "filter passed no node: " + reply.body.substr(0, 300));
      }
    } while (more(samples.size()));
    return samples;
  }

  /// Only calls that pass a node count, since a refusal is quicker.
  Samples filter_times(std::size_t offered) {
    Samples samples;
    const auto is_clear = [&] {
      std::size_t in_line = 0;
      samples = filter_times(offered, [](std::size_t done) { return done < kCalls; }, in_line);
      return in_line == 0;
    };
    wait_until(is_clear, 60s, "filter went on telling newcomers to wait their turn");
    return samples;
  }

  double print_filter(std::string_view call, std::size_t offered, double limit) {
    const Samples samples = filter_times(offered);
    const std::string what = fmt::format("{}, {} names", call, std::min(offered, cluster_.nodes()));
    print_figure(what + ", median", quantile(samples, 0.5), "ms");
    print_under(what + ", p99", quantile(samples, 0.99), limit, "ms");
    return quantile(samples, 0.99);
  }

  template <typename Work>
  void print_longest_wait(std::string_view during, Work work) {
    std::future<void> working;
    const auto is_working = [&](std::size_t /*done*/) {
      if (!working.valid()) {
        working = std::async(std::launch::async, work);
      }
      return working.wait_for(1ms) != std::future_status::ready;
    };
    std::size_t in_line = 0;
    const Samples samples = filter_times(kSample, is_working, in_line);
    working.get();
    print_under(fmt::format("longest filter during {}", during), quantile(samples, 1), kLongestWait,
                "ms");
    if (in_line > 0) {
      print_figure("of those calls, told to wait their turn",
                   100.0 * static_cast<double>(in_line) / static_cast<double>(samples.size()), "%");
    }
  }

  void publish(std::string_view type, const std::vector<PodShape>& pods) {
    for (const PodShape& pod : pods) {
      api_.publish(Kind::Pod, type, pod_json(pod));
    }
  }

  /// For about five seconds, changes that make the core look at its backlog, and a large plan.
  void stir_admission() {
    const std::vector<PodShape> group = cluster_.new_group("large", 1000);
    publish("ADDED", group);
    for (std::size_t round = 1; round <= 100; ++round) {
      const std::size_t node = round * 37 % cluster_.nodes();
      publish("DELETED", {cluster_.gpu_pod(node, 3)});
      std::this_thread::sleep_for(50ms);
      publish("ADDED", {cluster_.gpu_pod(node, 3)});
      if (round % 10 == 0) {
        api_.publish(Kind::Node, "MODIFIED", cluster_.node(node, round));
      }
    }
    Connection connection{tls_, port_};
    const std::string body = filter_body(group.back(), cluster_.node_names(0, cluster_.nodes()));
    wait_until([&] { return !first_passed(connection.call("/filter?dryRun=true", body)).empty(); },
               60s, "the large group was not planned");
    publish("DELETED", group);
    std::this_thread::sleep_for(1s);
  }

  void print_dumps() {
    const PodShape waiting = cluster_.blocked_pod();
    const std::string explain = fmt::format("/v1/pods/{}/{}", waiting.ns, waiting.name);
    for (const std::string& target :
         std::vector<std::string>{"/v1/nodes", "/v1/queues", "/v1/groups", explain, "/v1/audit",
                                  "/v1/snapshot", "/metrics"}) {
      print_longest_wait(target == explain ? "/v1/pods/NS/NAME" : target, [&] {
        const Reply reply = Connection{tls_, port_}.call(target);
        require(reply.status == 200, target + ": " + reply.body);
        require(target != "/v1/audit" || reply.body.starts_with(R"({"differences":[]})"),
                "the audit found differences: " + reply.body.substr(0, 1000));
      });
    }
  }

  /// Filters the pod and sends its bind, whose answer is left to be read.
  Connection begin_bind(Connection& scheduler, const PodShape& pod,
                        const std::vector<std::string>& nodes) {
    const std::string body = filter_body(pod, nodes);
    std::string node;
    wait_until([&] { return !(node = first_passed(scheduler.call("/filter", body))).empty(); }, 60s,
               "a group whose binds were to be held was not planned");
    Connection connection{tls_, port_};
    connection.send(
        "/bind", fmt::format(R"({{"PodName":"{}","PodNamespace":"{}","PodUID":"{}","Node":"{}"}})",
                             pod.name, pod.ns, uid_of(pod.ns, pod.name), node));
    return connection;
  }

  /// Each group's last member comes to bind only after the measurement.
  void print_held_binds(double before) {
    const std::vector<std::string> nodes = cluster_.node_names(0, cluster_.nodes());
    Connection scheduler{tls_, port_};
    std::vector<Connection> binds;
    std::vector<PodShape> last_members;
    for (std::size_t number = 0; number < kHeldGroups; ++number) {
      auto members = cluster_.new_group(fmt::format("held-{}", number), kHeldPerGroup + 1);
      publish("ADDED", members);
      last_members.push_back(members.back());
      members.pop_back();
      for (const PodShape& member : members) {
        binds.push_back(begin_bind(scheduler, member, nodes));
      }
    }
    print_no_dearer(fmt::format("filter p99, once {} binds are held", binds.size()), before,
                    quantile(filter_times(kSample), 0.99), "ms");
    print_figure("peak resident memory, with the held binds", muster_.peak_megabytes(), "MB");

    require(api_.bindings() == 0, "a bind was not held");
    for (const PodShape& member : last_members) {
      binds.push_back(begin_bind(scheduler, member, nodes));
    }
    for (Connection& bind : binds) {
      const Reply reply = bind.receive();
      require(reply.body == R"({"Error":""})", "a held bind failed: " + reply.body);
    }
    require(api_.bindings() == binds.size(), "a bind succeeded with no Binding");
  }

  const Cluster cluster_;
  Tls tls_;
  ApiServer api_;
  const std::uint16_t port_;
  const Process muster_;
  const fs::path log_;
  std::string_view probe_name_ = "probe";
  std::size_t probe_gpus_ = 0;
};

}  // namespace

void measure_service(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE, OVER LOOPBACK");
  ServiceBench{scale, program, folder, "Spread"}.run();
}

void measure_pages(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE WITH TEN OPEN PAGES");
  ServiceBench{scale, program, folder, "Spread"}.run_pages();
}

void measure_auto(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE WITH PLACEMENT AUTO, AND TWO FREE GPUS ON EACH NODE");
  ServiceBench{scale, program, folder, "Auto"}.run_auto();
}

void measure_timed(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE, WHERE EVERY POD HAS A TIME LIMIT");
  ServiceBench{scale, program, folder, "Spread", Flavour::Timed}.run_briefly(kMostMegabytes);
}

void measure_reserved(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE, WITH TIME LIMITS, 1,000 USERS AND 100 RESERVATIONS");
  ServiceBench{scale, program, folder, "Spread", Flavour::Reserved}.run_briefly(kMostMegabytes);
}

void measure_suspended(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE, WHERE EACH WAITING POD IS A SUSPENDED JOB OF ONE POD OR OF EIGHT");
  ServiceBench{scale, program, folder, "Spread", Flavour::Suspended}.run_briefly(std::nullopt);
}

void measure_unlike(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE, WHERE EVERY WAITING POD HAS ITS OWN SIZE AND TIME LIMIT");
  ServiceBench{scale, program, folder, "Spread", Flavour::Unlike}.run_churn();
}

void measure_devices(double scale, const fs::path& program, const fs::path& folder) {
  print_heading("THE SERVICE, WITH EIGHT DRA DEVICES AND EIGHT CLAIMS ON EACH NODE");
  ServiceBench{scale, program, folder, "Spread", Flavour::Devices}.run_devices(400);
}

}  // namespace muster::bench
