#include <doctest/doctest.h>

#include <boost/json/parse.hpp>

#include "muster/model/enum_array.hpp"
#include "muster/views/api.hpp"

namespace muster::views {
namespace {

using Why = WhyNobody::Kind;

/// Every field is set, so that no kind can name one unnoticed.
WhyNobody naming(Why kind, const std::string& ns, const std::string& name,
                 std::size_t budgets = 1) {
  return {.kind = kind,
          .refusal = {.rule = Rule::GroupEvicted, .group = Symbol{"mine/g"}},
          .pod = {.ns = Symbol{ns}, .name = name},
          .budgets = std::vector(budgets, name),
          .disruptions = 2,
          .min_run = std::chrono::hours{1},
          .queue = Symbol{"q"},
          .job = Symbol{ns + "/PodGroup/" + name}};
}

/// What the owner of a job in the namespace `mine` reads.
std::string told(const WhyNobody& why, VisibleNamespaces& visible) {
  const Overview overview = make_overview(
      {.tally = {.jobs = {{.ns = Symbol{"mine"}, .job = Symbol{"mine/Pod/p"}}}}}, Time{});
  const PodView pod{.state = "Pending", .eviction_plan = {{.why_nobody = why}}};
  const auto answer =
      boost::json::parse(*encode_view(overview, {.ns = "mine", .name = "p"}, &pod, visible));
  return std::string{answer.at("status").at("wouldEvict").at("whyNobody").as_string()};
}

std::string told(const WhyNobody& why) {
  VisibleNamespaces visible;
  return told(why, visible);
}

/// The name of a group may come from an annotation, and so be any text.
constexpr std::array kAwkwardNames{
    "secret",        "top secret, plan: b;c", "mine/secret",
    "a mine/secret", "nvidia.com/secret",     "PodDisruptionBudget rival/secret"};

TEST_CASE("no reason tells a reader of a hidden namespace, or of a name in it") {
  for (const Why kind : kAll<Why>) {
    for (const char* name : kAwkwardNames) {
      for (const std::size_t budgets : {1U, 2U}) {
        const std::string text = told(naming(kind, "rival", name, budgets));
        CAPTURE(text);
        CHECK(text.find("rival") == std::string::npos);
        CHECK(text.find("secret") == std::string::npos);
        CHECK(text == told(naming(kind, "mine-too", "other")));
      }
    }
  }
}

TEST_CASE("a reader's own names are shown whole, even if they look like another namespace's") {
  for (const Why kind : kAll<Why>) {
    for (const char* name : kAwkwardNames) {
      const WhyNobody why = naming(kind, "mine", name);
      VisibleNamespaces visible;
      CHECK(told(why, visible) == describe_in_full(why));
      CHECK(visible.withheld().empty());
    }
  }
}

TEST_CASE("a reason notes the namespace that it hid, and names it once the reader may see it") {
  for (const Why kind : {Why::Budgeted, Why::TooYoung, Why::Circle, Why::TakesReservation}) {
    const WhyNobody why = naming(kind, "rival", "secret");
    VisibleNamespaces visible;
    CHECK(told(why, visible).find("in another namespace") != std::string::npos);
    CHECK(visible.withheld() == std::set<std::string, std::less<>>{"rival"});
    visible.allow("rival");
    CHECK(told(why, visible).find("rival/") != std::string::npos);
  }
}

TEST_CASE("a reason names one budget with what it allows, or two that both cover the pod") {
  CHECK(describe_in_full(naming(Why::Budgeted, "a", "x")) ==
        "PodDisruptionBudget a/x allows 2 disruptions, which protects pod a/x; the pods that it "
        "may displace do not free enough");
  CHECK(describe_in_full(naming(Why::Budgeted, "a", "x", 2))
            .starts_with("PodDisruptionBudgets a/x and a/x both cover pod a/x, so"));
}

}  // namespace
}  // namespace muster::views
