#include "muster/views/outcome.hpp"

#include <doctest/doctest.h>

namespace muster::views {

TEST_CASE("a name that looks like a formula stays text in runs.csv") {
  for (const std::string name : {"=1+1", "+1", "-x", "@SUM(A1)", "'quoted"}) {
    CAPTURE(name);
    const Trace trace{.jobs = {{.name = name, .ns = Symbol{"x"}}}};
    const sim::Outcome outcome{.runs = {{.how = sim::Run::End::NeverStarted}}};
    CHECK(encode_runs(outcome, trace).ends_with("\n'" + name + ",,,never-started,\n"));
  }
}

}  // namespace muster::views
