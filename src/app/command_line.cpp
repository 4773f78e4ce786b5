#include "muster/app/command_line.hpp"

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <boost/asio/ip/host_name.hpp>
#include <map>

#include "muster/app/flag_values.hpp"
#include "muster/kube/config_error.hpp"

namespace muster::app {
namespace {

using log::Level;
using Take = std::function<void(const std::string& value)>;

constexpr int kLargestNumber = 1'000'000;
constexpr std::size_t kHelpColumn = 34;

/// `take` sees each value in turn, and throws `std::invalid_argument` for a bad one.
CLI::Option* add_flag(CLI::App& command, const std::string& name, const std::string& value_name,
                      const std::string& help, const Take& take) {
  const auto take_each = [name, take](const CLI::results_t& values) {
    for (const std::string& value : values) {
      try {
        take(value);
      } catch (const std::invalid_argument& error) {
        throw kube::ConfigError{fmt::format("{} \"{}\": {}", name, value, error.what())};
      }
    }
    return true;
  };
  // A repeated flag overrides or adds to the earlier one, as in Kubernetes's own programs.
  return command.add_option(name, take_each, help)->option_text(value_name)->take_all();
}

template <typename Value>
void add_choice(CLI::App& command, const std::string& name, const std::string& value_name,
                const std::string& help, Value& target,
                const std::map<std::string, Value>& choices) {
  add_flag(command, name, value_name, help, [&target, choices](const std::string& text) {
    target = choices.at(text);
  })->check(CLI::IsMember(choices));
}

std::string not_empty(const std::string& text) {
  if (text.find_first_not_of(" \t") == std::string::npos) {
    throw std::invalid_argument{"give a value, or leave the flag out"};
  }
  return text;
}

template <typename Text>
Take text_into(Text& target) {
  return [&target](const std::string& text) { target = not_empty(text); };
}

template <typename Value>
void add_once(std::vector<Value>& values, const Value& value) {
  if (std::ranges::find(values, value) == values.end()) {
    values.push_back(value);
  }
}

/// Takes names with commas between them.
Take names_into(std::vector<Symbol>& target) {
  return [&target](const std::string& text) {
    std::istringstream names{text};
    for (std::string name; std::getline(names >> std::ws, name, ',');) {
      name.erase(name.find_last_not_of(' ') + 1);
      if (!name.empty()) {
        add_once(target, Symbol{name});
      }
    }
  };
}

CLI::Option* add_kubeconfig(CLI::App& command, std::filesystem::path& kubeconfig) {
  return add_flag(command, "--kubeconfig", "FILE",
                  "Default: the pod's service account, $KUBECONFIG, ~/.kube/config",
                  text_into(kubeconfig));
}

void add_log_flags(CLI::App& command, LogOptions& log) {
  command.option_defaults()->group("Logging");
  add_choice(command, "--log-level", "LEVEL", "debug, info, warning or error (info)", log.level,
             {{"debug", Level::Debug},
              {"info", Level::Info},
              {"warning", Level::Warning},
              {"error", Level::Error}});
  add_choice(command, "--log-format", "FORMAT", "text or json (text)", log.format,
             {{"text", LogFormat::Text}, {"json", LogFormat::Json}});
}

void add_cluster_flags(CLI::App& command, ServeCommand& serve) {
  kube::ClusterOptions& cluster = serve.cluster;
  command.option_defaults()->group("Cluster");
  CLI::Option* kubeconfig = add_kubeconfig(command, serve.kubeconfig);
  CLI::Option* snapshot =
      add_flag(command, "--snapshot", "FILE",
               "Serve a `kubectl get -o json` or `-o yaml` dump, with no cluster",
               text_into(serve.snapshot));
  const std::map<std::string, GroupApi> apis{{"scheduling.x-k8s.io", GroupApi::SchedulerPlugins},
                                             {"scheduling.volcano.sh", GroupApi::Volcano}};
  add_flag(
      command, "--pod-group-api", "GROUP",
      "scheduling.x-k8s.io (default) or scheduling.volcano.sh; repeatable",
      [&cluster, apis](const std::string& text) { add_once(cluster.group_apis, apis.at(text)); })
      ->check(CLI::IsMember(apis));
  CLI::Option* lease = add_flag(command, "--follow-lease", "NS/NAME",
                                "Act only while this host's kube-scheduler holds the Lease",
                                [&cluster](const std::string& text) {
                                  std::tie(cluster.lease_namespace, cluster.lease_name) =
                                      parse_object_name(text);
                                });
  add_flag(command, "--hostname", "NAME",
           "This host's name in the Lease and in Events (the system's)",
           text_into(cluster.hostname));
  add_flag(command, "--api-qps", "N", "Writes to the API server each second (500)",
           [&cluster](const std::string& text) {
             cluster.api_qps = parse_whole_number(text, 1, kLargestNumber);
           });
  CLI::Option* views = command.add_flag("--views", serve.service.views,
                                        "Serve kubectl get musterjobs, through an APIService");
  snapshot->excludes(kubeconfig)->excludes(lease)->excludes(views);
}

void add_server_flags(CLI::App& command, server::ServiceOptions& service) {
  command.option_defaults()->group("Server");
  add_flag(command, "--listen", "HOST:PORT", "Any but loopback needs --client-ca (127.0.0.1:8443)",
           [&service](const std::string& text) { service.listen = parse_listen_address(text); });
  CLI::Option* certificate =
      add_flag(command, "--tls-cert", "FILE", "PEM chain, reloaded on change (self-signed)",
               text_into(service.tls.certificate));
  CLI::Option* key =
      add_flag(command, "--tls-key", "FILE", "Its PEM key", text_into(service.tls.key));
  CLI::Option* authority = add_flag(command, "--client-ca", "FILE",
                                    "Verbs and /v1 need a client certificate from this CA",
                                    text_into(service.tls.client_ca));
  add_flag(command, "--verb-client", "CN", "Only this certificate may call verbs for real",
           text_into(service.verb_client))
      ->needs(authority);
  certificate->needs(key);
  key->needs(certificate);
}

Take duration_into(Duration& target) {
  return [&target](const std::string& text) { target = parse_duration(text); };
}

/// `off`, `0` and `0s` all turn it off.
auto duration_or_off_into(std::optional<Duration>& target) {
  return [&target](const std::string& text) {
    const Duration duration = text == "off" ? Duration{} : parse_duration(text);
    target = duration == Duration{} ? std::nullopt : std::optional{duration};
  };
}

void add_placement_flags(CLI::App& command, Settings& settings) {
  command.option_defaults()->group("Placement");
  add_flag(command, "--scheduler-name", "NAME",
           "A scheduler to serve; repeatable (default-scheduler)",
           [&settings](const std::string& text) {
             add_once(settings.schedulers, Symbol{not_empty(text)});
           });
  add_choice(command, "--placement", "POLICY", "Auto, Spread or Pack (Auto)", settings.placement,
             {{"Spread", Placement::Spread}, {"Pack", Placement::Pack}, {"Auto", Placement::Auto}});
  add_flag(command, "--shortlist", "N", "Nodes that filter passes; 0 for all that fit (16)",
           [&settings](const std::string& text) {
             settings.shortlist =
                 static_cast<std::size_t>(parse_whole_number(text, 0, kLargestNumber));
           });
  add_flag(command, "--exclusive-types", "A,B", "Workload types that get a node alone; repeatable",
           names_into(settings.exclusive_types));
  add_flag(command, "--exclusive-min-fill", "FRACTION",
           "How much of a node such a pod must fill (0.8)", [&settings](const std::string& text) {
             settings.exclusive_min_fill_ppm = parse_fraction(text);
           });
  add_flag(
      command, "--group-timeout", "DURATION",
      "How long a group may hold its reservations, up to 5m (30s)",
      [&settings](const std::string& text) {
        settings.group_timeout = parse_duration(text);
        if (settings.group_timeout == Duration{} || settings.group_timeout > kLongestGangWait) {
          throw std::invalid_argument{"write a duration from 1ms to 5m"};
        }
      });
  add_flag(command, "--starvation-after", "DURATION",
           "When room starts to be kept for blocked work (60s)",
           duration_into(settings.starvation_after));
  add_flag(command, "--member-timeout", "DURATION",
           "How long a group that has run waits for missing pods (5m)",
           duration_into(settings.member_timeout));
  add_flag(command, "--broken-gang-timeout", "DURATION",
           "How long a gang may be stuck before it is stopped whole (10m)",
           [&settings](const std::string& text) {
             duration_or_off_into(settings.broken_gang_timeout)(text);
             settings.stops_bare_gangs = true;
           });
  add_flag(command, "--max-wait", "DURATION", "Work that has waited this long goes first (14d)",
           duration_or_off_into(settings.max_wait));
  add_flag(command, "--usage-half-life", "DURATION",
           "Queues that have used less lately go first (7d)",
           duration_or_off_into(settings.usage_half_life));
  add_flag(command, "--topology-levels", "KEY,KEY",
           "Node labels, widest first; keeps every gang close",
           names_into(settings.topology_levels));
  add_flag(command, "--accelerator", "RESOURCE",
           "A GPU or the like, with at most one *; repeatable (the well-known ones)",
           [&settings](const std::string& text) {
             settings.accelerators.add_pattern(parse_accelerator(text));
           });
  add_flag(
      command, "--model-label", "KEY",
      "The node label for RESOURCE@MODEL quota (nvidia.com/gpu.product)",
      [&settings](const std::string& text) { settings.model_label = Symbol{not_empty(text)}; });
  add_flag(command, "--device-class", "CLASS=RESOURCE",
           "Count a DeviceClass as this resource; repeatable",
           [&settings](const std::string& text) {
             const auto [name, resource] = parse_device_class(text);
             settings.device_classes[name] = resource;
           });
  add_choice(command, "--evictions", "MODE", "on, dry-run or off (on)", settings.evictions,
             {{"on", Evictions::On}, {"dry-run", Evictions::DryRun}, {"off", Evictions::Off}});
}

void add_simulate_flags(CLI::App& command, SimulateCommand& simulate) {
  add_flag(command, "--snapshot", "FILE", "The nodes, the queues and the pods that run",
           text_into(simulate.snapshot))
      ->required();
  add_flag(command, "--jobs", "FILE", "A CSV of the jobs to replay, such as /v1/history gives",
           text_into(simulate.jobs))
      ->required();
  add_flag(command, "--runs", "FILE", "Write each run to this CSV", text_into(simulate.runs));
  add_choice(command, "--format", "FORMAT", "text or json (text)", simulate.format,
             {{"text", views::Format::Text}, {"json", views::Format::Json}});
  add_placement_flags(command, simulate.settings);
}

void add_report_flags(CLI::App& command, ReportCommand& report) {
  const Day today = std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now());
  add_flag(
      command, "--from", "DATE", "The first day, in UTC, such as 2026-01-31 (the oldest kept)",
      [&report, today](const std::string& text) { report.from = parse_days(text, today).first; });
  add_flag(
      command, "--to", "DATE", "The last day that counts (today)",
      [&report, today](const std::string& text) { report.to = parse_days(text, today).second; });
  add_flag(command, "--by", "A,B", "queue, namespace, user, model, top-queue, day or month (queue)",
           [&report](const std::string& text) {
             for (const views::UsageColumn column : parse_usage_columns(text)) {
               add_once(report.by, column);
             }
           });
  using enum views::ReportFormat;
  add_choice(command, "--format", "FORMAT", "text, csv or json (text)", report.format,
             {{"text", Text}, {"csv", Csv}, {"json", Json}});
  add_kubeconfig(command, report.kubeconfig);
}

ReportCommand with_defaults(ReportCommand report) {
  if (report.from && report.to && *report.from > *report.to) {
    throw kube::ConfigError{fmt::format("--from {} is after --to {}",
                                        codec::format_day(*report.from),
                                        codec::format_day(*report.to))};
  }
  if (report.by.empty()) {
    report.by = {views::UsageColumn::Queue};
  }
  return report;
}

/// A repeatable flag replaces its default, so those lists start empty and are filled in last.
ServeCommand with_defaults(ServeCommand serve) {
  if (serve.service.settings.schedulers.empty()) {
    serve.service.settings.schedulers = Settings{}.schedulers;
  }
  if (serve.cluster.group_apis.empty()) {
    serve.cluster.group_apis = kube::ClusterOptions{}.group_apis;
  }
  if (serve.cluster.hostname.empty()) {
    serve.cluster.hostname =
        boost::asio::ip::host_name();  // as kube-scheduler reads it for its Lease
  }
  serve.service.replica_namespace = serve.cluster.lease_namespace;
  return serve;
}

}  // namespace

Command parse_command_line(std::vector<std::string> arguments) {
  CLI::App app{"Muster adds pod groups, queues and careful preemption to kube-scheduler.",
               "muster"};
  app.get_formatter()->column_width(kHelpColumn);
  app.set_version_flag("--version", "muster " MUSTER_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);

  ServeCommand serve;
  serve.service.settings.schedulers.clear();
  serve.cluster.group_apis.clear();
  CLI::App& serving = *app.add_subcommand("serve", "Answer kube-scheduler over HTTPS");
  add_cluster_flags(serving, serve);
  add_server_flags(serving, serve.service);
  add_placement_flags(serving, serve.service.settings);
  add_log_flags(serving, serve.log);

  SimulateCommand simulate{.settings = {.schedulers = {}}};
  CLI::App& simulating =
      *app.add_subcommand("simulate", "Replay jobs in simulated time, to try a quota or a flag");
  add_simulate_flags(simulating, simulate);

  ReportCommand report;
  CLI::App& reporting = *app.add_subcommand("report", "Say who used what, from the usage records");
  add_report_flags(reporting, report);

  UngateCommand ungate;
  CLI::App& ungating =
      *app.add_subcommand("ungate", "Remove Muster's scheduling gate from every pod");
  add_kubeconfig(ungating, ungate.kubeconfig);
  add_log_flags(ungating, ungate.log);

  try {
    std::ranges::reverse(arguments);  // CLI11 takes them last first
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return PrintCommand{app.help()};
  } catch (const CLI::CallForVersion&) {
    return PrintCommand{app.version() + "\n"};
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw kube::ConfigError{fmt::format("{}; see muster {}--help", error.what(),
                                        chosen.empty() ? "" : chosen.front()->get_name() + " ")};
  }
  if (serving) {
    return with_defaults(std::move(serve));
  }
  if (simulating) {
    add_once(simulate.settings.schedulers, Settings{}.schedulers.front());
    return simulate;
  }
  if (reporting) {
    return with_defaults(std::move(report));
  }
  if (ungating) {
    return ungate;
  }
  throw kube::ConfigError{"give a command, serve, simulate, report or ungate; see muster --help"};
}

}  // namespace muster::app
