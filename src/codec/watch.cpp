#include "muster/codec/watch.hpp"

#include "read.hpp"

namespace muster::codec {
namespace {

constexpr std::size_t kMessageBytes = 1024;

/// Reads the objects of a collection that the core follows.
struct EventReader {
  using Item = Event;
  Kind kind;

  [[nodiscard]] Event present(const Field& object) const { return read_object(kind, object); }
  [[nodiscard]] Event deleted(const Field& object) const {
    static_cast<void>(object.required("metadata").required("name").text());
    return identify(kind, object);
  }
  [[nodiscard]] Unreadable unreadable(const Field& object, const DecodeError& error) const {
    const Removal identity = identify(kind, object);
    return {.identity = identity, .problem = title_of(identity) + ": " + error.what()};
  }
};

struct LeaseReader {
  using Item = Lease;

  static Lease present(const Field& object) {
    const Field spec = object["spec"];
    Lease lease = deleted(object);
    lease.holder = spec["holderIdentity"].str();
    lease.renewed = spec["renewTime"].time();
    lease.duration = std::chrono::seconds{spec["leaseDurationSeconds"].int32()};
    return lease;
  }
  static Lease deleted(const Field& object) {
    return {.name = object.required("metadata").required("name").str()};
  }
  /// A Lease has no `Kind`, so it has no identity either.
  static Unreadable unreadable(const Field& /*object*/, const DecodeError& error) {
    return {.problem = std::string{"Lease: "} + error.what()};
  }
};

Status read_status(const Field& status) {
  return {.code = status["code"].int32(), .message = status["message"].str()};
}

template <typename Reader>
WatchLineOf<typename Reader::Item> decode_line(const Reader& reader, std::string_view text) {
  const Document document{text, {.handling = without_unused, .skips_depths = true}};
  const Field type_field = document.root().required("type");
  const std::string_view type = type_field.text();
  const Field object = document.root().required("object").as_root();
  WatchLineOf<typename Reader::Item> line;
  if (type == "ERROR") {
    line.content = read_status(object);
    return line;
  }
  if (type != "ADDED" && type != "MODIFIED" && type != "DELETED" && type != "BOOKMARK") {
    type_field.reject("is not a type of watch event");
  }
  try {
    line.resource_version = object["metadata"]["resourceVersion"].str();
    if (type != "BOOKMARK") {
      line.content = type == "DELETED" ? reader.deleted(object) : reader.present(object);
    }
  } catch (const DecodeError& error) {
    line.content = reader.unreadable(object, error);
  }
  return line;
}

template <typename Reader>
ListPageOf<typename Reader::Item> decode_page(const Reader& reader, std::string_view body) {
  ListPageOf<typename Reader::Item> page;
  const auto add = [&](const Field& object) {
    try {
      page.items.push_back(reader.present(object));
    } catch (const DecodeError& error) {
      page.unreadable.push_back(reader.unreadable(object, error));
    }
  };
  const Document document{body, {.handling = item_by_item, .on_item = add, .skips_depths = true}};
  static_cast<void>(document.root()["items"].items());  // It was streamed only if it is a list.
  // Without this, any JSON object would pass for an empty list, and empty the cache.
  const Field metadata = document.root().required("metadata");
  page.resource_version = metadata.required("resourceVersion").str();
  page.continue_token = metadata["continue"].str();
  return page;
}

std::string message_or_body(std::string_view body) {
  try {
    return Document{body}.root().required("message").str();
  } catch (const DecodeError&) {
    return valid_utf8(std::string{body.substr(0, body.find_last_not_of(" \r\n") + 1)});
  }
}

}  // namespace

WatchLine decode_watch_line(Kind kind, std::string_view line) {
  return decode_line(EventReader{kind}, line);
}

ListPage decode_list_page(Kind kind, std::string_view body) {
  return decode_page(EventReader{kind}, body);
}

WatchLineOf<Lease> decode_lease_watch_line(std::string_view line) {
  return decode_line(LeaseReader{}, line);
}

ListPageOf<Lease> decode_lease_list_page(std::string_view body) {
  return decode_page(LeaseReader{}, body);
}

std::string decode_status_message(std::string_view body) {
  return std::string{cut(message_or_body(body), kMessageBytes)};
}

PodPlacement decode_pod_placement(std::string_view body) {
  const Document document{body, {.handling = without_unused, .skips_depths = true}};
  const Field pod = document.root();
  PodPlacement placement{.uid = pod.required("metadata").required("uid").str()};
  placement.node = pod["spec"]["nodeName"].symbol();
  return placement;
}

std::optional<int> decode_minor_version(std::string_view body) {
  try {
    return minor_version_in(Document{body, {}}.root()["gitVersion"].text());
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

Object decode_object(Kind kind, std::string_view body) {
  const Document document{body, {.handling = without_unused, .skips_depths = true}};
  return read_object(kind, document.root());
}

}  // namespace muster::codec
