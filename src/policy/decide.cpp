#include "muster/policy/decide.hpp"

#include <algorithm>
#include <span>
#include <unordered_set>

#include "fit/preferences.hpp"
#include "muster/cache/workloads/pod_set.hpp"
#include "muster/model/quantity.hpp"
#include "muster/policy/eligibility.hpp"
#include "muster/policy/quota/model_quota.hpp"
#include "muster/policy/time/timeline.hpp"

namespace muster {
namespace {

std::optional<Refusal> obstacle_in(const Cache& cache, const Ask& ask) {
  for (const Task* member : std::span{ask.members}.first(ask.quorum)) {
    if (auto obstacle = obstacle_of(cache, *member)) {
      return obstacle;
    }
  }
  if (ask.quorum > 0) {
    return std::nullopt;
  }
  const std::optional<Refusal> stopped = refusal_of_state(*ask.account, ask.group);
  return stopped ? stopped : refusal_of_priority(ask.quota.queue, ask.quota.priority);
}

/// Whether some member fits one of the nodes that have gained room.
bool gains_from(const Overlay& overlay, const Ask& ask, const Nodes& freed) {
  return std::ranges::any_of(ask.pod_sets, [&](const PodSet& set) {
    return std::ranges::any_of(freed, [&](const NodeState* node) {
      return fit_on_any(overlay, set.model(), *node, ask.view(ask.outlook)).may_fit();
    });
  });
}

/// Nodes for the first members if they fit, else for as many of any members.
Assignments assign(const Overlay& overlay, const Ask& ask, Detail detail,
                   std::optional<Refusal>* why_not = nullptr) {
  PlacingTerms terms{.view = ask.view(ask.outlook),
                     .scope = ask.scope,
                     .any_nodes = detail == Detail::Verdict,
                     .why_not = why_not};
  terms.keeps_places = ask.scope.kind != Scope::Kind::Among;
  const auto is_required = [](const Unit& unit) { return unit.required != nullptr; };
  const Layout* layout = overlay.layout();
  // The reason for these depends on every node, and not only on those that have gained room.
  const bool reads_all = ask.freed == nullptr || !overlay.model_quota().limited.empty() ||
                         (layout != nullptr && std::ranges::any_of(layout->units, is_required));
  if (!reads_all && ask.members.size() == 1) {
    terms.scope = Scope::among(*ask.freed);
  } else if (!reads_all && !gains_from(overlay, ask, *ask.freed)) {
    return {};
  }
  Assignments first = place_members(overlay, ask.first_members(), terms);
  if (first.size() < ask.quorum && ask.members.size() > ask.quorum &&
      (layout == nullptr || !layout->needs_domains())) {
    if (Assignments others = place_any(overlay, ask.members, ask.quorum, terms);
        others.size() > first.size()) {
      return others;
    }
  }
  return first;
}

/// The limit on a model that alone keeps the pods from nodes that have room for them.
std::optional<QuotaShortage> model_in_the_way(const Overlay& seen, const Ask& asked) {
  const ModelQuota& quota = seen.model_quota();
  if (quota.limited.empty() || asked.outlook == Outlook::Empty) {
    return std::nullopt;
  }
  Overlay overlay = seen.layer();
  Ask ask = asked;
  overlay.set_model_quota({.only = quota.only});
  ask.freed = nullptr;
  const Assignments found = assign(overlay, ask, Detail::Verdict);
  for (const ModelQuota::Left& left : found.size() < (ask.any_part ? 1 : ask.quorum)
                                          ? std::vector<ModelQuota::Left>{}
                                          : quota.limited) {
    if (std::ranges::any_of(
            found, [&](const Assignment& each) { return each.node->model == left.name.model; })) {
      std::optional<QuotaShortage> shortage = shortage_on(overlay.cache(), ask, left.name);
      // Other models may come free, so the pods are not hopeless.
      shortage->hopeless = false;
      shortage->refusal.rule =
          shortage->refusal.rule == Rule::NeverFitsQuota ? Rule::Quota : shortage->refusal.rule;
      return shortage;
    }
  }
  return std::nullopt;
}

std::string caveat_of(const Overlay& overlay, const Ask& ask) {
  const Cache& cache = overlay.cache();
  for (const Task* member : std::span{ask.members}.first(ask.quorum)) {
    const auto is_missing = [&](const Resources::Entry& entry) {
      return cache.accelerators().has(entry.name) &&
             cache.queues()
                     .cluster()
                     .queue.spec.capability[name_by_model(entry.name, member->traits.model)] == 0;
    };
    if (!member->traits.model.empty() && std::ranges::any_of(member->request(), is_missing)) {
      return ", and no node has the model " + member->traits.model.str();
    }
    if (const Unit* unit = overlay.unit_of(*member); unit != nullptr && unit->domain() != nullptr) {
      return ", and it must join " + unit->domain()->name + ", where its group runs";
    }
    if (const auto& key = member->topology()->required) {
      return (cache.domains_of(*key).all().empty() ? ", and no node has the label "
              : member->topology()->segment_size   ? ", each segment in one "
                                                   : ", in one ") +
             key->str();
    }
    if (member->pod.constraints->domain_rules) {
      return ", with its pod affinity, anti-affinity or topology spread";
    }
  }
  return "";
}

/// The members that found nodes may not be the first ones, and may need other quota. Where any part
/// will do and only a part has quota, that part is taken.
Decision check_quota_of(const Cache& cache, const Ask& ask, Assignments assignments) {
  auto shortage = ask.shortage(cache, ask.quota_of(members_of(assignments)));
  if (!shortage) {
    return Fits{.assignments = std::move(assignments)};
  }
  for (const Assignment& assignment : ask.any_part ? assignments : Assignments{}) {
    if (!ask.shortage(cache, ask.quota_of({assignment.task}))) {
      return Fits{.assignments = {assignment}};
    }
  }
  return LacksQuota{.shortage = std::move(*shortage)};
}

Decision check_without_victims(const Cache& cache, const Ask& ask, Fits found) {
  const std::unordered_set<const Task*> own{ask.members.begin(), ask.members.end()};
  const bool others_await =
      std::ranges::any_of(found.assignments, [&](const Assignment& assignment) {
        return std::ranges::any_of(assignment.node->occupancy.occupants, [&](const auto& occupant) {
          return occupant.use == RoomUse::Awaited && !own.contains(occupant.task);
        });
      });
  QuotaAsk quota = ask.quota_of(members_of(found.assignments));
  quota.holds_quota = false;
  if (auto shortage = ask.shortage(cache, quota)) {
    return LacksQuota{.shortage = std::move(*shortage), .lacks_room_too = others_await};
  }
  return others_await ? Decision{LacksRoom{}} : Decision{std::move(found)};
}

Decision decide_on_nodes(const Cache& cache, const Ask& ask, Detail detail,
                         std::optional<QuotaShortage> shortage) {
  const Overlay overlay = ask.overlay(cache);
  std::optional<Refusal> in_domain;
  Assignments assignments = assign(overlay, ask, detail, &in_domain);
  if (assignments.size() < (ask.any_part ? 1 : ask.quorum)) {
    if (shortage && ask.any_part) {
      return LacksQuota{.shortage = std::move(*shortage), .lacks_room_too = true};
    }
    if (auto by_model = model_in_the_way(overlay, ask)) {
      return LacksQuota{.shortage = std::move(*by_model), .lacks_room_too = true};
    }
    return LacksRoom{.in_domain = std::move(in_domain), .caveat = caveat_of(overlay, ask)};
  }
  Decision decision = ask.whole_group || shortage
                          ? check_quota_of(cache, ask, std::move(assignments))
                          : Fits{.assignments = std::move(assignments)};
  if (auto* found = std::get_if<Fits>(&decision); found != nullptr && ask.calls_off_evictions) {
    return check_without_victims(cache, ask, std::move(*found));
  }
  return decision;
}

void weigh_matches(const Overlay& overlay, const Task& task, Outlook outlook, Survey& survey) {
  std::vector<Rank> ranks(survey.matches.size());
  std::ranges::transform(survey.matches, ranks.begin(), &Survey::Match::rank);
  Preferences{overlay, task, outlook, ranks}.weigh(ranks);
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    survey.matches[i].rank = ranks[i];
  }
}

Refusal lack_of_room(const LacksRoom& lack, const Ask& ask, bool too_large) {
  if (lack.in_domain && !too_large) {
    return *lack.in_domain;
  }
  Resources request;
  for (const Task* member : std::span{ask.members}.first(ask.quorum)) {
    request += member->request();
  }
  const QueueState* top = top_of(ask.account->queue);
  const auto is_guaranteed_to_others = [&](const Resources::Entry& kept) {
    return kept.amount > (top == nullptr ? 0 : top->idle_when_empty.own[kept.name]) &&
           std::ranges::any_of(ask.quota.request, [&](const Resources::Entry& asked) {
             return is_name_of(kept.name, asked.name);
           });
  };
  const bool beside_guarantees =
      too_large &&
      std::ranges::any_of(ask.account->cluster->idle_when_empty.below, is_guaranteed_to_others);
  return {.rule = too_large ? Rule::NeverFitsCluster : Rule::NoRoom,
          .detail = "request " + show_resources(request) + lack.caveat +
                    (beside_guarantees ? ", beside other queues' guarantees" : "")};
}

}  // namespace

Decision decide(const Cache& cache, const Ask& ask, Detail detail) {
  if (ask.held_back) {
    return *ask.held_back;
  }
  if (auto obstacle = obstacle_in(cache, ask)) {
    return std::move(*obstacle);
  }
  std::optional<QuotaShortage> shortage = ask.shortage(cache, ask.quota);
  const bool plans = ask.quorum > 0 && (detail == Detail::Verdict || detail == Detail::BestNodes);
  // A gate does not wait for the cluster to grow. So a gated pod that lacks nodes is told that, and
  // not that other queues' guarantees take up the cluster.
  const bool nodes_first =
      plans && (ask.any_part || (shortage && shortage->level->is_cluster() && ask.gated()));
  if (shortage && !nodes_first) {
    return LacksQuota{.shortage = std::move(*shortage)};
  }
  if (detail == Detail::EachNode) {
    Survey survey = survey_nodes(cache, ask);
    return survey.matches.empty() ? Decision{LacksRoom{.survey = std::move(survey)}}
                                  : Decision{Fits{.survey = std::move(survey)}};
  }
  return plans ? decide_on_nodes(cache, ask, detail, std::move(shortage)) : Fits{};
}

bool lacks_room(const Decision& decision) {
  const auto* lack = std::get_if<LacksQuota>(&decision);
  return std::holds_alternative<LacksRoom>(decision) || (lack != nullptr && lack->lacks_room_too);
}

const QuotaShortage* shortage_in(const Decision& decision) {
  const auto* lack = std::get_if<LacksQuota>(&decision);
  return lack == nullptr ? nullptr : &lack->shortage;
}

std::optional<Refusal> refusal_in(const Decision& decision, const Ask& ask, bool too_large) {
  if (fits(decision)) {
    return std::nullopt;
  }
  const QuotaShortage* shortage = shortage_in(decision);
  const auto* outright = std::get_if<Refusal>(&decision);
  Refusal refusal = outright != nullptr ? *outright
                    : shortage != nullptr
                        ? shortage->refusal
                        : lack_of_room(std::get<LacksRoom>(decision), ask, too_large);
  if (ask.group != nullptr && refusal.rule != Rule::NotPending) {
    refusal.group = ask.group->full_name;
  }
  return refusal;
}

bool could_ever_fit(const Cache& cache, Ask ask) {
  ask.timeless = true;
  return fits_when_empty(cache, std::move(ask));
}

bool fits_when_empty(const Cache& cache, Ask ask) {
  ask.outlook = Outlook::Empty;
  ask.any_part = false;
  ask.freed = nullptr;
  ask.calls_off_evictions = false;
  const Decision decision = decide(cache, ask, Detail::Verdict);
  return fits(decision) || std::holds_alternative<Refusal>(decision);
}

Survey survey_nodes(const Cache& cache, const Ask& ask) {
  const Task& task = *ask.members.front();
  Overlay overlay = ask.overlay(cache);
  if (ask.passed_for != nullptr) {
    // Plans made since filter have counted it on the node that ranked first, and on no other.
    overlay.give_right(*ask.passed_for, ask.passed_for == task.node ? Overlay::Right::Owned
                                                                    : Overlay::Right::Passed);
  }
  const Viewpoint view = ask.view(ask.outlook);
  Survey survey;
  survey.matches.reserve(ask.scope.nodes.size());
  std::vector<bool> seen(cache.nodes().extent());
  const Ranker ranker{overlay, task, ask.outlook};
  for (std::size_t position = 0; position < ask.scope.nodes.size(); ++position) {
    const NodeState* node = ask.scope.nodes[position];
    if (node != nullptr && seen[node->slot]) {
      continue;
    }
    Fit fit{.broken_rule = Rule::UnknownNode};
    if (node != nullptr) {
      seen[node->slot] = true;
      fit = fit_in(ask.scope, overlay, task, *node, view);
    }
    if (fit.fits()) {
      survey.matches.push_back({.position = position, .rank = ranker.rank(*node)});
    } else {
      survey.misses.push_back({.position = position, .node = node, .fit = fit});
    }
  }
  if (survey.matches.size() > 1 && meets_preferences(cache, task)) {
    weigh_matches(overlay, task, ask.outlook, survey);
  }
  return survey;
}

void Survey::keep_best(std::size_t most, Placement placement) {
  const auto end = matches.begin() + static_cast<std::ptrdiff_t>(std::min(most, matches.size()));
  std::ranges::partial_sort(matches, end, RankOrder{placement}, &Match::rank);
  matches.erase(end, matches.end());
}

}  // namespace muster
