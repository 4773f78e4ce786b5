#include "muster/views/reports.hpp"

#include <algorithm>
#include <tuple>

#include "reports/forms.hpp"

namespace muster::views {
namespace {

template <typename View>
std::string encode(const View& view, Format format) {
  return format == Format::Json ? as_json(view) : as_text(view);
}

}  // namespace

std::string encode_nodes(std::vector<NodeView> nodes, Format format) {
  std::ranges::sort(nodes, {}, &NodeView::name);
  return encode(nodes, format);
}

std::string encode_queues(std::vector<QueueView> queues, Format format) {
  std::ranges::sort(queues, {}, &QueueView::name);
  return encode(queues, format);
}

std::string encode_groups(std::vector<GroupView> groups, Format format) {
  std::ranges::sort(groups, {},
                    [](const GroupView& group) { return std::tie(group.ns, group.name); });
  for (GroupView& group : groups) {
    std::ranges::sort(group.reservations, {}, &ReservationView::pod);
  }
  return encode(groups, format);
}

std::string encode_pod(const PodView& pod, Format format) { return encode(pod, format); }

std::string encode_audit(std::vector<std::string> differences, Format format) {
  std::ranges::sort(differences);
  return encode(differences, format);
}

}  // namespace muster::views
