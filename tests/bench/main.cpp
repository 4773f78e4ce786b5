#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>

#include "cluster.hpp"
#include "rows.hpp"

int main(int argc, char** argv) try {
  using namespace muster::bench;
  double scale = 1;
  std::string only;
  std::string program;
  std::string folder;
  CLI::App app{"Measures Muster alone. Start it with tests/bench/run."};
  app.add_option("--scale", scale, "1 is 5,000 nodes")->check(CLI::Range(0.1, 20.0));
  app.add_option("--only", only, "One part")
      ->check(CLI::IsMember({"core", "service", "pages", "auto", "timed", "suspended", "unlike",
                             "devices", "hard", "usage", "reserved"}));
  app.add_option("--muster", program, "The program to measure")->required();
  app.add_option("--folder", folder, "Holds tls.crt and tls.key")->required();
  CLI11_PARSE(app, argc, argv);

  spdlog::set_level(spdlog::level::warn);
  fmt::print("Scale {}: {}. The targets are those of scale 1.\n", scale,
             Cluster{scale, scale}.summary());
  if (only.empty() || only == "service") {
    measure_service(scale, program, folder);
  }
  if (only.empty() || only == "pages") {
    measure_pages(scale, program, folder);
  }
  if (only.empty() || only == "auto") {
    measure_auto(scale, program, folder);
  }
  if (only.empty() || only == "timed") {
    measure_timed(scale, program, folder);
  }
  if (only.empty() || only == "reserved") {
    measure_reserved(scale, program, folder);
  }
  if (only.empty() || only == "suspended") {
    measure_suspended(scale, program, folder);
  }
  if (only.empty() || only == "unlike") {
    measure_unlike(scale, program, folder);
  }
  if (only.empty() || only == "devices") {
    measure_devices(scale, program, folder);
  }
  if (only.empty() || only == "core") {
    measure_core(scale);
  }
  if (only.empty() || only == "hard") {
    measure_hard_cases();
  }
  if (only.empty() || only == "usage") {
    measure_usage(scale);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "the benchmark failed: %s\n", error.what());
  return 1;
}
