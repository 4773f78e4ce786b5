#include "muster/codec/verbs.hpp"

#include <boost/unordered/unordered_flat_set.hpp>

#include "read.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

Field required_in_any_case(const Field& root, std::string_view key) {
  const Field field = root.in_any_case(key);
  return field ? field : root.required(key);
}

std::string required_text(const Field& root, std::string_view key) {
  const Field field = required_in_any_case(root, key);
  if (field.text().empty()) {
    field.fail("is required");
  }
  return field.str();
}

Handling node_by_node(KeyPath path) {
  const bool nodes = path.size() == 2 && path[1] == "items" && equal_in_any_case(path[0], "Nodes");
  return nodes ? Handling::Stream : Handling::Keep;
}

/// Of a whole victim, at NodeNameToVictims.NODE.Pods[i], only metadata.uid is wanted.
Handling victims_uids_only(KeyPath path) {
  constexpr std::size_t kInVictim = 5;
  const bool unused =
      path.size() > kInVictim || (path.size() == kInVictim && path.back() != "metadata");
  return unused && equal_in_any_case(path[0], "NodeNameToVictims") ? Handling::Skip
                                                                   : Handling::Keep;
}

/// A repeated name is dropped, since its scores would add up.
template <typename Names>
void offer(const Names& names, NodesRequest& request) {
  std::vector<std::string> objects;
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> seen;
  seen.reserve(names.size());
  request.nodes.reserve(names.size());
  for (std::size_t place = 0; place < names.size(); ++place) {
    const std::string_view name = names[place];
    if (seen.insert(name).second) {
      request.nodes.push_back(name);
      if (request.form == WireForm::Objects) {
        objects.push_back(std::move(request.objects[place]));
      }
    }
  }
  request.objects = std::move(objects);
}

Victims read_victims(std::string_view node, const Field& field, WireForm form) {
  Victims victims{.node = std::string{node}};
  victims.uids = read_each(field.in_any_case("Pods"), [&](const Field& pod) {
    return form == WireForm::Names ? required_text(pod, "UID")
                                   : pod.required("metadata").required("uid").str();
  });
  victims.budget_violations = field.in_any_case("NumPDBViolations").int64();
  return victims;
}

// The replies to filter and prioritize are long and on the scheduler's one loop, so they are
// written straight to text.

void append_quoted(std::string& out, std::string_view text) {
  static constexpr std::array<bool, 256> kPlain = [] {
    std::array<bool, 256> table{};
    std::fill(table.begin() + ' ', table.begin() + '~' + 1, true);
    table['"'] = table['\\'] = false;
    return table;
  }();
  const auto plain = [](unsigned char byte) { return kPlain[byte]; };
  if (std::ranges::all_of(text, plain)) {
    out += '"';
    out += text;
    out += '"';
  } else {
    out += json_text(json::value(text));
  }
}

/// Before each item of a list or an object.
void separate(std::string& out) {
  if (out.back() != '[' && out.back() != '{') {
    out += ',';
  }
}

void append_passed(std::string& out, const NodesRequest& request, const FilterAnswer& answer) {
  const bool whole = request.form == WireForm::Objects;
  out += whole ? R"("Nodes":{"items":[)" : R"("NodeNames":[)";
  for (const std::size_t node : answer.passed) {
    separate(out);
    if (whole) {
      out += request.objects.at(node);
    } else {
      append_quoted(out, request.nodes.at(node));
    }
  }
  out += whole ? "]}" : "]";
}

void append_refused(std::string& out, const NodesRequest& request, const FilterAnswer& answer) {
  std::vector<std::string> reasons(answer.reasons.size());
  for (std::size_t place = 0; place < reasons.size(); ++place) {
    append_quoted(reasons[place], answer.reasons[place]);
  }
  std::size_t size = out.size() + answer.error.size() + 64;
  for (const auto& [node, reason] : answer.refused) {
    size += request.nodes.at(node).size() + reasons.at(reason).size() + 4;
  }
  out.reserve(size);
  out += R"("FailedAndUnresolvableNodes":{)";
  for (const auto& [node, reason] : answer.refused) {
    separate(out);
    append_quoted(out, request.nodes[node]);
    out += ':';
    out += reasons[reason];
  }
  out += '}';
}

}  // namespace

NodesRequest decode_nodes_request(std::string_view body) {
  NodesRequest request;
  std::vector<std::string> names;
  const auto keep_node = [&](const Field& node) {
    if (names.size() == kMaxValues) {
      throw DecodeError{"Nodes.items: more than " + std::to_string(kMaxValues) + " nodes"};
    }
    names.push_back(within([&] { return "Nodes.items[" + std::to_string(names.size()) + "]"; },
                           [&] { return node.required("metadata").required("name").str(); }));
    request.objects.push_back(node.json());
    request.objects.back().shrink_to_fit();
  };
  const auto document = std::make_shared<const Document>(
      body, Reading{.handling = node_by_node, .on_item = keep_node});
  const Field root = document->root();
  request.pod = read_pod(required_in_any_case(root, "Pod"));

  const Field nodes = root.in_any_case("Nodes");
  if (const Field listed = root.in_any_case("NodeNames")) {
    offer(listed.texts(), request);
    request.storage = document;
  } else if (nodes) {
    static_cast<void>(nodes["items"].items());  // It was streamed only if it is a list.
    request.form = WireForm::Objects;
    const auto kept = std::make_shared<const std::vector<std::string>>(std::move(names));
    offer(*kept, request);
    request.storage = kept;
  } else {
    root.fail("NodeNames or Nodes is required");
  }
  return request;
}

PreemptRequest decode_preempt_request(std::string_view body) {
  const Document document{body, {.handling = victims_uids_only}};
  const Field root = document.root();
  PreemptRequest request;
  request.pod = read_pod(required_in_any_case(root, "Pod"));
  const Field by_uid = root.in_any_case("NodeNameToMetaVictims");
  const WireForm form = by_uid.members().empty() ? WireForm::Objects : WireForm::Names;
  const Field candidates = form == WireForm::Names ? by_uid : root.in_any_case("NodeNameToVictims");
  for (const auto& [node, victims] : candidates.members()) {
    request.offered.push_back(read_victims(node, victims, form));
  }
  return request;
}

BindRequest decode_bind_request(std::string_view body) {
  const Document document{body};
  const Field root = document.root();
  const std::string_view ns = root.in_any_case("PodNamespace").text();
  BindRequest request;
  request.pod.ns = Symbol{ns.empty() ? kDefaultNamespace : ns};
  request.pod.name = required_text(root, "PodName");
  request.pod.uid = root.in_any_case("PodUID").str();
  request.node = required_text(root, "Node");
  return request;
}

std::string encode_filter_reply(const NodesRequest& request, const FilterAnswer& answer) {
  std::string out = "{";
  append_passed(out, request, answer);
  out += R"(,"FailedNodes":{},)";
  append_refused(out, request, answer);
  out += R"(,"Error":)";
  append_quoted(out, answer.error);
  out += '}';
  return out;
}

std::string encode_prioritize_reply(const NodesRequest& request, const Scores& scores) {
  std::string out = "[";
  for (std::size_t node = 0; node < request.nodes.size(); ++node) {
    separate(out);
    out += R"({"Host":)";
    append_quoted(out, request.nodes[node]);
    out.append(R"(,"Score":)").append(std::to_string(node < scores.size() ? scores[node] : 0));
    out += '}';
  }
  out += ']';
  return out;
}

std::string encode_preempt_reply(const PreemptAnswer& answer) {
  json::object nodes;
  for (const Victims& victims : answer.nodes) {
    // An empty list would fail the whole attempt in kube-scheduler.
    if (!victims.uids.empty()) {
      const auto write_uid = [](std::string_view uid) { return object_of("UID", uid); };
      nodes[victims.node] = json::object{{"Pods", write_each(victims.uids, write_uid)},
                                         {"NumPDBViolations", victims.budget_violations}};
    }
  }
  const bool veto = nodes.empty();
  json::object reply = object_of("NodeNameToMetaVictims", std::move(nodes));
  if (veto) {
    reply["Reason"] = answer.veto;
  }
  return json_text(json::value(std::move(reply)));
}

std::string encode_bind_reply(std::string_view error) { return encode_error(error); }

std::string encode_error(std::string_view message) {
  return json_text(object_of("Error", message));
}

}  // namespace muster::codec
