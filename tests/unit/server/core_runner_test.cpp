#include "server/core_runner.hpp"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "muster/kube/files.hpp"
#include "unit/kube/folder.hpp"

namespace muster::server {
namespace {

bool faulty_step(const Core& /*core*/, Time /*now*/) { throw std::logic_error{"a broken total"}; }

/// Runs `use` in a child process that logs to `log_file`, and gives its exit status. The child
/// catches what reaches it, as a connection does, and then exits with 0.
int exit_status_of(const std::function<void(Loop&, CoreRunner&)>& use,
                   const std::filesystem::path& log_file) {
  std::fflush(stdout);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    if (std::freopen(log_file.c_str(), "w", stdout) == nullptr) {
      std::abort();
    }
    try {
      Loop loop;
      CoreRunner runner{
          loop, {}, [](kube::Strand& strand) { return kube::snapshot_source(strand, {}, {}, {}); }};
      use(loop, runner);
    } catch (const std::logic_error&) {
      std::_Exit(EXIT_SUCCESS);
    }
    std::_Exit(EXIT_SUCCESS);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status));
  return WEXITSTATUS(status);
}

TEST_CASE("an exception in the core is logged and ends the process, whoever called") {
  std::function<void(Loop&, CoreRunner&)> use;
  SUBCASE("a verb") {
    use = [](Loop&, CoreRunner& runner) { runner.change(faulty_step); };
  }
  SUBCASE("a view") {
    use = [](Loop&, CoreRunner& runner) { static_cast<void>(runner.read(faulty_step)); };
  }
  SUBCASE("the source") {
    use = [](Loop& loop, CoreRunner& runner) {
      runner.post(faulty_step);
      loop.post([&loop] { loop.stop(); });
      loop.run();
    };
  }
  const test::Folder folder;
  const std::filesystem::path log_file = folder.path() / "log";
  CHECK(exit_status_of(use, log_file) == EXIT_FAILURE);
  CHECK(kube::read_file(log_file, "log").find("fault in the core: a broken total") !=
        std::string::npos);
}

}  // namespace
}  // namespace muster::server
