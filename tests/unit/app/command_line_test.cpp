#include "muster/app/command_line.hpp"

#include <doctest/doctest.h>

#include <iterator>
#include <sstream>

#include "muster/app/flag_values.hpp"
#include "unit/kube/folder.hpp"

namespace muster::app {
namespace {

using namespace std::chrono_literals;

Command parse(const std::string& line) {
  std::istringstream words{line};
  return parse_command_line({std::istream_iterator<std::string>{words}, {}});
}

ServeCommand serve(const std::string& flags) {
  return std::get<ServeCommand>(parse("serve " + flags));
}

TEST_CASE("the defaults are the documented ones") {
  const ServeCommand command = serve("");
  CHECK(command.service.listen.host == "127.0.0.1");
  CHECK(command.service.listen.port == 8443);
  CHECK(command.service.settings.schedulers == std::vector{Symbol{"default-scheduler"}});
  CHECK(command.cluster.group_apis == std::vector{GroupApi::SchedulerPlugins});
  CHECK(command.service.settings.placement == Placement::Auto);
  CHECK(command.service.settings.usage_half_life == 168h);
  CHECK(command.service.settings.max_wait == 336h);
  CHECK(command.cluster.api_qps == 500);
  CHECK_FALSE(command.cluster.hostname.empty());
}

TEST_CASE("each flag reaches its setting") {
  const ServeCommand command = serve(
      "--kubeconfig k --listen [::1]:0 --tls-cert c --tls-key y --client-ca a --verb-client v "
      "--placement Pack --follow-lease ns/l --hostname h --shortlist 010 --exclusive-types=x,y "
      "--exclusive-min-fill .29 --group-timeout 1m30s --starvation-after 500ms --evictions dry-run "
      "--api-qps 7 --log-level debug --log-format json");
  const Settings& settings = command.service.settings;
  CHECK(command.kubeconfig == "k");
  CHECK(command.service.listen.host == "::1");
  CHECK(command.service.listen.port == 0);
  CHECK(command.service.tls.certificate == "c");
  CHECK(command.service.tls.key == "y");
  CHECK(command.service.tls.client_ca == "a");
  CHECK(command.service.verb_client == "v");
  CHECK(command.cluster.lease_namespace == "ns");
  CHECK(command.cluster.lease_name == "l");
  CHECK(command.cluster.hostname == "h");
  CHECK(command.cluster.api_qps == 7);
  CHECK(settings.placement == Placement::Pack);
  CHECK(settings.shortlist == 10);
  CHECK(settings.exclusive_types == std::vector{Symbol{"x"}, Symbol{"y"}});
  CHECK(settings.exclusive_min_fill_ppm == 290'000);
  CHECK(settings.group_timeout == 90s);
  CHECK(settings.starvation_after == 500ms);
  CHECK(settings.evictions == Evictions::DryRun);
  CHECK(command.log.level == log::Level::Debug);
  CHECK(command.log.format == LogFormat::Json);
}

TEST_CASE("a repeatable flag replaces its default and adds up; any other takes its last value") {
  const ServeCommand command = serve(
      "--scheduler-name a --scheduler-name b --scheduler-name a --pod-group-api "
      "scheduling.volcano.sh "
      "--shortlist 1 --shortlist 2");
  CHECK(command.service.settings.schedulers == std::vector{Symbol{"a"}, Symbol{"b"}});
  CHECK(command.cluster.group_apis == std::vector{GroupApi::Volcano});
  CHECK(command.service.settings.shortlist == 2);
}

TEST_CASE("commas separate exclusive types, and not scheduler names") {
  const Settings settings =
      serve("--exclusive-types a,b --exclusive-types c --scheduler-name a,b").service.settings;
  CHECK(settings.exclusive_types == std::vector{Symbol{"a"}, Symbol{"b"}, Symbol{"c"}});
  CHECK(settings.schedulers == std::vector{Symbol{"a,b"}});
}

TEST_CASE("--accelerator replaces the well-known names") {
  const Accelerators usual = serve("").service.settings.accelerators;
  for (const char* name :
       {"nvidia.com/gpu", "amd.com/gpu", "google.com/tpu", "nvidia.com/mig-1g.10gb",
        "aws.amazon.com/neuron", "gpu.nvidia.com.deviceclass.resource.k8s.io/devices"}) {
    CHECK_MESSAGE(usual.has(Symbol{name}), name);
  }
  for (const char* name :
       {"cpu", "rdma/hca", "vpc.amazonaws.com/efa", "nvidia.com/gpu@H100", "nvidia.com/mlnxnics",
        "compute-domain-default-channel.nvidia.com.deviceclass.resource.k8s.io/devices"}) {
    CHECK_MESSAGE(!usual.has(Symbol{name}), name);
  }
  const Accelerators given =
      serve("--accelerator a.io/fpga --accelerator b.io/chip-*").service.settings.accelerators;
  CHECK(given.has(Symbol{"a.io/fpga"}));
  CHECK(given.has(Symbol{"b.io/chip-2"}));
  CHECK_FALSE(given.has(Symbol{"nvidia.com/gpu"}));
}

TEST_CASE("an empty scheduler name is refused") {
  for (const std::string name : {"", " "}) {
    CHECK(test::refuses([&] { parse_command_line({"serve", "--scheduler-name", name}); },
                        "--scheduler-name"));
  }
}

TEST_CASE("a bad flag is refused by name") {
  for (const std::string flags : {"--listen 8443",
                                  "--listen ::1:8443",
                                  "--listen h:65536",
                                  "--placement pack",
                                  "--accelerator gpu",
                                  "--accelerator a.io/x,b.io/y",
                                  "--accelerator */*",
                                  "--shortlist -1",
                                  "--shortlist 1.5",
                                  "--api-qps 0",
                                  "--exclusive-min-fill 80",
                                  "--exclusive-min-fill nan",
                                  "--group-timeout 30",
                                  "--group-timeout 0s",
                                  "--group-timeout 6m",
                                  "--starvation-after 1w",
                                  "--starvation-after 99999999999999999999h",
                                  "--evictions yes",
                                  "--follow-lease name",
                                  "--follow-lease a/b/c",
                                  "--pod-group-api volcano",
                                  "--tls-cert c",
                                  "--tls-key k",
                                  "--verb-client v",
                                  "--snapshot s --kubeconfig k",
                                  "--snapshot s --follow-lease a/b",
                                  "--log-format xml",
                                  "--log-level warn",
                                  "--unknown",
                                  "--listen"}) {
    CHECK_MESSAGE(test::refuses([&] { serve(flags); }, flags.substr(0, flags.find(' '))), flags);
  }
  CHECK(test::refuses([] { parse(""); }, "serve, simulate, report or ungate"));
  CHECK(test::refuses([] { parse_command_line({"serve", "--client-ca", ""}); }, "--client-ca"));
}

TEST_CASE("help is for the command that it follows") {
  CHECK(std::get<PrintCommand>(parse("--help")).text.find("ungate") != std::string::npos);
  CHECK(std::get<PrintCommand>(parse("serve --help")).text.find("--follow-lease") !=
        std::string::npos);
  CHECK(std::get<PrintCommand>(parse("--version")).text == "muster " MUSTER_VERSION "\n");
}

TEST_CASE("durations are written as in Go") {
  CHECK(parse_duration("0") == 0s);
  CHECK(parse_duration("1.5s") == 1500ms);
  CHECK(parse_duration("1h2m3s4ms") == 1h + 2min + 3s + 4ms);
  for (const char* text : {"", "s", "-1s", "1 s", "1..5s", "1e3s", "1s2"}) {
    CHECK_THROWS_AS(parse_duration(text), std::invalid_argument);
  }
}

}  // namespace
}  // namespace muster::app
