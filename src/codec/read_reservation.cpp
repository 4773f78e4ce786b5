#include <algorithm>
#include <functional>

#include "read.hpp"
#include "words.hpp"

namespace muster::codec {
namespace {

/// In order, and each once.
std::vector<Symbol> read_names(const Field& list) {
  std::vector<Symbol> names = read_each(list, std::mem_fn(&Field::symbol));
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

WrittenTime read_written_time(const Field& field) {
  const Time at = *field.time();
  return {.at = at, .text = field.symbol()};
}

void read_reservation_spec(const Field& field, NodeReservationSpec& spec) {
  spec.start = read_written_time(field.required("start"));
  spec.end = read_written_time(field.required("end"));
  spec.node_selector = read_labels(field["nodeSelector"]);
  if (const Field nodes = field["nodes"]) {
    if (nodes.int32() < 1) {
      nodes.reject("is not a whole number from 1 up");
    }
    spec.nodes = nodes.int32();
  }
  spec.queues = read_names(field["queues"]);
  spec.evict = field["evict"].boolean();
}

NodeReservationStatus read_reservation_status(const Field& field) {
  NodeReservationStatus status;
  status.phase = read_word(field["phase"], kReservationPhases);
  status.message = field["message"].str();
  status.nodes = read_names(field["nodes"]);
  status.in_the_way = read_names(field["jobsInTheWay"]);
  status.clashes = read_names(field["clashesWith"]);
  return status;
}

}  // namespace

NodeReservation read_reservation(const Field& object) {
  const Field metadata = object["metadata"];
  NodeReservation reservation{.name = metadata["name"].symbol()};
  reservation.created = metadata["creationTimestamp"].time().value_or(Time{});
  reservation.spec.problem = stated_problem(metadata);
  attempt(reservation.spec.problem,
          [&] { read_reservation_spec(object.required("spec"), reservation.spec); });
  std::string ignored;
  attempt(ignored, [&] { reservation.status = read_reservation_status(object["status"]); });
  return reservation;
}

}  // namespace muster::codec
