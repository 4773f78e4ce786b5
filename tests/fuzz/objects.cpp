#include "harness.hpp"
#include "muster/codec/watch.hpp"

namespace muster::fuzzing {
namespace {

void check(const Event& event) {
  if (const auto* object = std::get_if<Object>(&event)) {
    require_round_trip({*object});
  } else {
    require(!std::get<Removal>(event).name.empty(), "a removal has a name");
  }
}

}  // namespace

/// The first byte chooses the kind: 1 is Node, 2 Namespace, and so on.
void fuzz(std::string_view input) {
  if (input.empty()) {
    return;
  }
  constexpr unsigned kKinds = static_cast<unsigned>(Kind::Count);
  const auto kind = static_cast<Kind>(static_cast<unsigned char>(input.front() - '1') % kKinds);
  input.remove_prefix(1);

  if (const auto line = decoded([&] { return codec::decode_watch_line(kind, input); })) {
    if (const auto* event = std::get_if<Event>(&line->content)) {
      check(*event);
    }
  }
  if (const auto page = decoded([&] { return codec::decode_list_page(kind, input); })) {
    for (const Event& event : page->items) {
      check(event);
    }
  }
  decoded([&] { return codec::decode_lease_watch_line(input); });
  decoded([&] { return codec::decode_lease_list_page(input); });
  decoded([&] { return codec::decode_pod_placement(input); });
  require(codec::decode_status_message(input).size() <= 1024, "a failure's message is short");
}

}  // namespace muster::fuzzing
