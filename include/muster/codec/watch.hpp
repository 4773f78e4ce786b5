#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "muster/codec/error.hpp"
#include "muster/model/object.hpp"

// What the API server sends. The decoders throw only if the envelope is broken: one bad object
// comes back as a value, so that it never stops a list or a watch.
namespace muster::codec {

/// A metav1.Status.
struct Status {
  int code = 0;
  std::string message;
};

/// An object that cannot be understood.
struct Unreadable {
  Removal identity;     ///< as much of its metadata as could be read
  std::string problem;  ///< names the object and the field
};

struct Bookmark {};

/// A coordination.k8s.io/v1 Lease. One that was deleted has only its name.
struct Lease {
  std::string name;
  std::string holder;  ///< empty if nobody holds it
  std::optional<Time> renewed;
  Duration duration{};
  friend bool operator==(const Lease&, const Lease&) = default;
};

template <typename Item>
struct WatchLineOf {
  /// A Status is an ERROR event, which ends the watch.
  std::variant<Bookmark, Item, Status, Unreadable> content;
  std::string resource_version;  ///< empty if the line has none
};

template <typename Item>
struct ListPageOf {
  std::vector<Item> items;
  std::vector<Unreadable> unreadable;
  std::string continue_token;  ///< empty on the last page
  std::string resource_version;
};

using WatchLine = WatchLineOf<Event>;
using ListPage = ListPageOf<Event>;

WatchLine decode_watch_line(Kind kind, std::string_view line);
ListPage decode_list_page(Kind kind, std::string_view body);

WatchLineOf<Lease> decode_lease_watch_line(std::string_view line);
ListPageOf<Lease> decode_lease_list_page(std::string_view body);

/// The message of a failed call, at most 1,024 bytes: a Status's, else the body itself, since
/// some refusals are plain text. It never throws.
std::string decode_status_message(std::string_view body);

struct PodPlacement {
  std::string uid;
  Symbol node;  ///< empty if it is not bound
};

/// Reads nothing else of the pod.
PodPlacement decode_pod_placement(std::string_view body);
/// The N of Kubernetes 1.N, from the answer to GET /version.
std::optional<int> decode_minor_version(std::string_view body);
/// The answer to a GET, or to a creation.
Object decode_object(Kind kind, std::string_view body);

}  // namespace muster::codec
