#include "muster/codec/snapshot.hpp"

#include <cctype>
#include <map>

#include "muster/codec/usage_record.hpp"
#include "read.hpp"
#include "write.hpp"
#include "yaml.hpp"

namespace muster::codec {
namespace {

constexpr std::string_view kList = "List";

/// An object's `apiVersion` and `kind`. The items of a typed list, such as a NodeList, have
/// neither.
struct TypeName {
  std::string version;
  std::string kind;
};

/// Other kinds are ignored, so a kind such as `pod` would otherwise lose its objects silently.
bool is_misspelt(std::string_view kind) {
  const auto differs_in_case = [&](std::string_view known) {
    return kind != known && equal_in_any_case(kind, known);
  };
  const auto resembles = [&](const KindInfo& known) {
    return differs_in_case(known.name) || differs_in_case(std::string{known.name}.append(kList));
  };
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return !std::ranges::all_of(kind, allowed) || differs_in_case(kList) ||
         std::ranges::any_of(kKinds, resembles);
}

TypeName type_name_of(const Field& object, const TypeName& inherited) {
  if (object["kind"].text().empty() && !inherited.kind.empty()) {
    return inherited;
  }
  TypeName type{.version = object["apiVersion"].str()};
  type.kind = object.required("kind").str();
  if (is_misspelt(type.kind)) {
    object["kind"].reject("is not a kind; they are spelt like Pod and NodeList");
  }
  return type;
}

TypeName type_of_items(const TypeName& list) {
  return {.version = list.version, .kind = list.kind.substr(0, list.kind.size() - kList.size())};
}

/// Other APIs have kinds of the same names, as Volcano has a Queue.
std::optional<Kind> kind_of(const TypeName& type) {
  for (const KindInfo& known : kKinds) {
    if (type.kind == known.name &&
        (type.version.empty() ||
         KindInfo::group_in(type.version) == KindInfo::group_in(known.version))) {
      return known.kind;
    }
  }
  return std::nullopt;
}

/// Gathers a file's objects, and does for its pods what the Priority admission plugin would.
class Collector {
 public:
  void add(const Field& object, const TypeName& inherited = {}) {
    const TypeName type = type_name_of(object, inherited);
    if (type.kind.ends_with(kList) && object["items"]) {
      std::size_t place = 0;
      for (const Field& item : object["items"].items()) {
        add_item(item.as_root(), type_of_items(type), place++);
      }
    } else if (type.kind == "PriorityClass") {
      add_priority_class(object);
    } else if (type.kind == "UsageRecord") {
      within([] { return std::string{"a UsageRecord"}; },
             [&] { add_usage(read_usage_record(object)); });
    } else if (const std::optional<Kind> kind = kind_of(type)) {
      within([&] { return title_of(identify(*kind, object)); }, [&] { add_object(*kind, object); });
    }
  }

  void add_item(const Field& item, const TypeName& inherited, std::size_t place) {
    within([&] { return "items[" + std::to_string(place) + "]"; }, [&] { add(item, inherited); });
  }

  Snapshot finish() && {
    for (const auto& [place, name] : unresolved_) {
      Pod& pod = std::get<Pod>(objects_[place]);
      if (const auto found = classes_.find(name); found != classes_.end()) {
        pod.priority = found->second.value;
        pod.never_preempts = pod.never_preempts || found->second.never_preempts;
      } else if (!name.empty()) {
        throw DecodeError{title_of({.kind = Kind::Pod, .ns = pod.ns, .name = pod.name}) +
                          ": spec.priorityClassName: no PriorityClass \"" + excerpt(name) +
                          "\" is in the file; add it, or set spec.priority"};
      }
    }
    for (Object& object : objects_) {
      if (auto* pod = std::get_if<Pod>(&object); pod != nullptr && has_old_kubelet_) {
        count_resize_by_container(*pod);
      }
    }
    Snapshot snapshot{.objects = std::move(objects_)};
    for (const auto& [day, rows] : usage_) {
      snapshot.usage[day] = std::make_shared<const UsageTable>(rows);
    }
    return snapshot;
  }

 private:
  void add_object(Kind kind, const Field& object) {
    objects_.push_back(read_object(kind, object));
    if (kind == Kind::Node) {
      const auto minor = minor_version_in(object["status"]["nodeInfo"]["kubeletVersion"].text());
      has_old_kubelet_ |= minor && *minor <= kLastToResizeByContainer;
    }
    if (kind == Kind::Pod && !object["spec"]["priority"]) {
      unresolved_.emplace_back(objects_.size() - 1, object["spec"]["priorityClassName"].text());
    }
  }

  void add_usage(const UsageRecord& record) {
    if (record.type == RecordType::Day) {
      decode_hours(record.table).add_to(usage_[record.day]);
    }
  }

  void add_priority_class(const Field& object) {
    const std::string name = object.required("metadata").required("name").str();
    within([&] { return "PriorityClass " + excerpt(name); },
           [&] {
             objects_.push_back(read_object(Kind::PriorityClass, object));
             classes_[name] = std::get<PriorityClass>(objects_.back());
             if (classes_[name].global_default) {
               classes_[""] = classes_[name];
             }
           });
  }

  std::vector<Object> objects_;
  std::map<Day, UsageRows> usage_;
  bool has_old_kubelet_ = false;  ///< all that a file says of its version of Kubernetes
  /// Pods with no priority: a position in `objects_`, and the name of a class.
  std::vector<std::pair<std::size_t, std::string>> unresolved_;
  /// The default class also has the empty name.
  std::map<std::string, PriorityClass> classes_{
      {"system-cluster-critical", {.value = 2'000'000'000}},
      {"system-node-critical", {.value = 2'000'001'000}}};
};

Handling without_items(KeyPath path) {
  return path.size() == 1 && path.front() == "items" ? Handling::Skip : without_unused(path);
}

/// Reads the object at `offset` twice: a list's kind may come after its items, and a large list
/// is never in memory whole.
void add_json(std::string_view text, std::size_t& offset, Collector& collector) {
  std::size_t start = offset;
  const Document outline{text, offset, {.origin = Origin::File, .handling = without_items}};
  const TypeName type = type_name_of(outline.root(), {});
  if (!type.kind.ends_with(kList)) {
    collector.add(outline.root());
    return;
  }
  const TypeName inherited = type_of_items(type);
  std::size_t place = 0;
  const auto add = [&](const Field& item) { collector.add_item(item, inherited, place++); };
  const Document list{
      text, start, {.origin = Origin::File, .handling = item_by_item, .on_item = add}};
  static_cast<void>(list.root()["items"].items());  // It was streamed only if it is a list.
}

}  // namespace

Snapshot decode_whole_snapshot(std::string_view text) {
  text = without_byte_order_mark(text);
  Collector collector;
  // JSON is YAML too, but the JSON parser is far faster, and dumps are large.
  if (const std::size_t first = text.find_first_not_of(" \t\r\n");
      first != std::string_view::npos && text[first] == '{') {
    for (std::size_t offset = 0; offset < text.size();) {
      add_json(text, offset, collector);
    }
    return std::move(collector).finish();
  }
  bool empty = true;
  read_yaml(text, [&](const Field& document, int line) {
    empty = false;
    within([&] { return "the document at line " + std::to_string(line); },
           [&] { collector.add(document); });
  });
  if (empty) {
    throw DecodeError{"there is no Kubernetes object or List in it"};
  }
  return std::move(collector).finish();
}

void SnapshotWriter::begin(std::string& out) {
  out += R"({"apiVersion":"v1","kind":"List","items":[)";
  begun_ = true;
}

void SnapshotWriter::write(const Object& object, std::string& out) {
  if (begun_) {
    out += ',';
  } else {
    begin(out);
  }
  out.append("\n").append(json_text(write_object(object)));
}

void SnapshotWriter::finish(std::string& out) {
  if (!begun_) {
    begin(out);
  }
  out += "\n]}\n";
}

}  // namespace muster::codec
