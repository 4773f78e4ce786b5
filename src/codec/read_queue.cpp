#include "muster/model/duration.hpp"
#include "read.hpp"

namespace muster::codec {
namespace {

/// Where two keys mean one resource, the smaller limit holds.
Resources read_limits(const Field& list) {
  Resources limits;
  for (const auto& [key, quantity] : read_quantities(list)) {
    const Symbol name = resource_meant_by(key);
    const Amount amount = to_amount(name, quantity, Rounding::Down);
    limits.set(name, std::min(amount, limits.find(name).value_or(amount)));
  }
  return limits;
}

/// A sum of requests may pass the largest quantity. `format_amount` then writes plain digits, and
/// they must come back unchanged, or the status would be rewritten for ever.
Amount read_total(const Symbol& resource, const Field& field) {
  constexpr std::size_t kFewestDigits = 16;
  constexpr std::size_t kMostDigits = 30;
  const std::string text = field.json();
  std::string_view digits = std::string_view{text}.substr(1, text.size() - 2);
  const bool millis = unit_of(resource) > 1 && digits.ends_with('m');
  digits.remove_suffix(millis ? 1 : 0);
  if (!text.starts_with('"') || digits.size() < kFewestDigits || digits.size() > kMostDigits ||
      digits.find_first_not_of("0123456789") != std::string_view::npos) {
    return to_amount(resource, field.quantity(), Rounding::Down);
  }
  Amount total = 0;
  for (const char digit : digits) {
    total = (total * 10) + (digit - '0');
  }
  return millis ? total : total * unit_of(resource);
}

Resources read_totals(const Field& list) {
  Resources totals;
  for (const auto& [key, value] : list.members()) {
    const Symbol name{key};
    if (const Amount total = read_total(name, value); total != 0) {
      totals.set(name, total);
    }
  }
  return totals;
}

std::optional<WrittenDuration> read_queue_time(const Field& field, bool may_be_zero) {
  if (!field) {
    return std::nullopt;
  }
  const bool zero = may_be_zero && read_duration(field.text()) == Duration{};
  const std::optional<Duration> length = zero ? Duration{} : read_time_limit(field.text());
  if (!length) {
    field.reject("is not a duration such as 90m, 1h30m or 2d, up to 3650d");
  }
  return WrittenDuration{.length = *length, .text = field.symbol()};
}

double read_weight(const Field& field) {
  const double weight = field ? field.number() : 1;
  if (weight < 1e-3 || weight > 1e6) {
    field.reject("is not a number from 0.001 to 1000000");
  }
  return weight;
}

/// Anyone who may write the status can put anything here, so a figure that cannot be true is left
/// out, and the others are kept.
Figures read_figures(const Field& list) {
  constexpr double kLargestFigure = 1e30;
  Figures figures;
  std::string ignored;
  for (const auto& member : list.members()) {
    attempt(ignored, [&] {
      if (const double figure = member.second.number(); figure > 0 && figure < kLargestFigure) {
        figures[Symbol{member.first}] = figure;
      }
    });
  }
  return figures;
}

UseOverTime read_use_over_time(const Field& object) {
  UseOverTime use;
  std::string ignored;
  attempt(ignored, [&] { use.resource_hours = read_figures(object["status"]["resourceHours"]); });
  attempt(ignored, [&] { use.past_use = read_figures(object["status"]["pastUse"]); });
  attempt(ignored, [&] { use.measured_at = object["status"]["measuredAt"].time(); });
  return use;
}

/// Field by field, so that a queue with one bad field keeps its place in the tree.
QueueSpec read_queue_spec(const Field& object) {
  const auto field = [&](const char* key) { return object["spec"][key]; };
  QueueSpec spec{.problem = stated_problem(object["metadata"])};
  attempt(spec.problem, [&] { spec.parent = field("parent").symbol(); });
  attempt(spec.problem, [&] { spec.capability = read_limits(field("capability")); });
  attempt(spec.problem, [&] { spec.deserved = read_limits(field("deserved")); });
  attempt(spec.problem, [&] { spec.guarantee = read_limits(field("guarantee")); });
  attempt(spec.problem,
          [&] { spec.namespaces = read_each(field("namespaces"), std::mem_fn(&Field::symbol)); });
  attempt(spec.problem,
          [&] { spec.reclaimable = !field("reclaimable") || field("reclaimable").boolean(); });
  attempt(spec.problem, [&] { spec.per_user = read_limits(field("perUser")["capability"]); });
  attempt(spec.problem,
          [&] { spec.state = read_word(field("state"), kQueueModes).value_or(QueueMode::Open); });
  attempt(spec.problem, [&] { spec.allow_exclusive = field("allowExclusive").boolean(); });
  attempt(spec.problem, [&] { spec.placement = read_word(field("placement"), kPlacements); });
  attempt(spec.problem, [&] {
    if (const Field most = field("maxPriority")) {
      spec.max_priority = most.int32();
    }
  });
  attempt(spec.problem,
          [&] { spec.default_time_limit = read_queue_time(field("defaultTimeLimit"), false); });
  attempt(spec.problem, [&] {
    spec.max_time_limit = field("maxTimeLimit").text() == "none"
                              ? WrittenDuration{.length = kNoLimit, .text = Symbol{"none"}}
                              : read_queue_time(field("maxTimeLimit"), false);
  });
  attempt(spec.problem, [&] { spec.min_run_time = read_queue_time(field("minRunTime"), true); });
  attempt(spec.problem, [&] { spec.weight = read_weight(field("weight")); });
  return spec;
}

QueueStatus read_queue_status(const Field& field) {
  QueueStatus status;
  if (const Field valid = field["valid"]) {
    status.valid = valid.boolean();
  }
  status.message = field["message"].str();
  status.used = read_totals(field["used"]);
  status.allocated = read_totals(field["allocated"]);
  status.inqueue = read_totals(field["inqueue"]);
  status.excess = read_totals(field["excess"]);
  status.waiting_pods = field["waitingPods"].int64();
  status.queues_in_use = read_each(field["queuesInUse"], std::mem_fn(&Field::symbol));
  return status;
}

}  // namespace

Queue read_queue(const Field& object) {
  Queue queue;
  queue.name = object["metadata"]["name"].symbol();
  queue.spec = read_queue_spec(object);
  std::string ignored;
  attempt(ignored, [&] { queue.status = read_queue_status(object["status"]); });
  attempt(ignored, [&] { queue.uid = object["metadata"]["uid"].symbol(); });
  attempt(ignored, [&] { queue.labels = read_labels(object["metadata"]["labels"]); });
  queue.status.over_time = read_use_over_time(object);
  return queue;
}

}  // namespace muster::codec
