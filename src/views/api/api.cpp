// The envelopes of the aggregated API: objects, Lists, Tables, discovery and Statuses.
#include "muster/views/api.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "api/objects.hpp"
#include "api/selection.hpp"
#include "muster/codec/text.hpp"
#include "phrases.hpp"
#include "table.hpp"

namespace muster::views {
namespace {

struct ResourceNames {
  std::string_view plural;
  std::string_view singular;
  std::string_view kind;
  std::string_view short_name;
};

/// `mq` belongs to the Queue CRD.
constexpr auto kViewResources = std::to_array<ResourceNames>({
    {"musterjobs", "musterjob", "MusterJob", "mj"},
    {"musterqueues", "musterqueue", "MusterQueue", "mqs"},
    {"musternodes", "musternode", "MusterNode", "mn"},
    {"musterusages", "musterusage", "MusterUsage", "mu"},
    {"musterquotas", "musterquota", "MusterQuota", "mquota"},
    {"musterreservations", "musterreservation", "MusterReservation", "mr"},
});

constexpr std::string_view kMetaApi = "meta.k8s.io/v1";

const ResourceNames& names_of(ViewResource resource) {
  return kViewResources.at(static_cast<std::size_t>(resource));
}

json::object view_metadata(const JobView& job, const VisibleNamespaces& /*visible*/) {
  json::object metadata = named(job.name, job.ns, job.labels);
  if (is_known(job.created)) {
    metadata["creationTimestamp"] =
        codec::format_time(std::chrono::floor<std::chrono::seconds>(job.created));
  }
  return metadata;
}

json::object view_metadata(const QueueView& queue, const VisibleNamespaces& /*visible*/) {
  return named(queue.name.view(), {}, queue.labels);
}

json::object view_metadata(const QuotaView& quota, const VisibleNamespaces& /*visible*/) {
  return named(quota.queue->name.view(), quota.ns, quota.queue->labels);
}

json::object view_metadata(const NodeView& node, const VisibleNamespaces& visible) {
  return named(node.name.view(), {}, labels_for(node, visible));
}

json::object view_metadata(const ReservationRow& reservation,
                           const VisibleNamespaces& /*visible*/) {
  return named(reservation.name.view());
}

json::object view_metadata(const UsageView& usage, const VisibleNamespaces& /*visible*/) {
  return named(usage.name, usage.key.ns);
}

/// Adds a list to a JSON object's text, an item at a time, so that a long one is never a whole tree
/// in memory.
template <typename Items, typename Write>
std::string with_list(const json::object& envelope, std::string_view key, const Items& items,
                      Write write) {
  std::string text = json_text(envelope);
  text.pop_back();
  text.append(envelope.empty() ? "\"" : ",\"").append(key).append("\":[");
  for (const auto& item : items) {
    text.append(text.back() == '[' ? "" : ",").append(json_text(write(item)));
  }
  return text.append("]}\n");
}

struct ViewWriter {
  const Overview& overview;
  const ViewQuery& query;
  const PodView* explained;
  VisibleNamespaces& visible;

  /// What a node shows depends on the reader, and what the others show on the time.
  [[nodiscard]] VisibleNamespaces& setting_of(const NodeView& /*node*/) const { return visible; }
  [[nodiscard]] Time setting_of(const auto& /*item*/) const { return overview.made_at; }

  template <typename Item>
  [[nodiscard]] json::object object(const Item& item) const {
    json::object whole{{"apiVersion", kViewsApi}, {"kind", names_of(query.resource).kind}};
    json::object metadata = view_metadata(item, visible);
    if (query.brief) {
      metadata.erase("labels");
    }
    whole["metadata"] = std::move(metadata);
    whole["status"] = view_status(item, setting_of(item));
    return whole;
  }

  template <typename Item>
  [[nodiscard]] std::string list(const Selection<Item>& selection) const {
    json::object metadata;
    put(metadata, "continue", selection.continue_token);
    if (selection.remaining > 0) {
      metadata["remainingItemCount"] = selection.remaining;
    }
    if (query.table) {
      return with_list({{"apiVersion", kMetaApi},
                        {"kind", "Table"},
                        {"metadata", metadata},
                        {"columnDefinitions", column_definitions()}},
                       "rows", selection.items, [&](const Item* item) { return row(*item); });
    }
    return with_list({{"apiVersion", kViewsApi},
                      {"kind", std::string{names_of(query.resource).kind} + "List"},
                      {"metadata", metadata}},
                     "items", selection.items, [&](const Item* item) { return object(*item); });
  }

  template <typename Item>
  [[nodiscard]] std::optional<std::string> one(const Item* item) const {
    if (item == nullptr) {
      return std::nullopt;
    }
    if (query.table) {
      return list(Selection<Item>{.items = {item}});
    }
    json::object whole = object(*item);  // NOLINT(misc-const-correctness): some items add to it
    if constexpr (std::is_same_v<Item, JobView>) {
      add_job_details(whole["status"].as_object(), *item, explained, overview.made_at, visible);
    } else if constexpr (std::is_same_v<Item, NodeView>) {
      add_node_details(whole["status"].as_object(), *item, overview, visible);
    }
    return json_text(whole) + "\n";
  }

  [[nodiscard]] json::array column_definitions() const {
    return write_each(columns_of(query.resource), [](const ViewColumn& column) {
      return json::object{{"name", column.name},
                          {"type", "string"},
                          {"format", column.name == "Name" ? "name" : ""},
                          {"description", column.description},
                          {"priority", column.wide ? 1 : 0}};
    });
  }

  template <typename Item>
  [[nodiscard]] json::object row(const Item& item) const {
    json::object made = object_of(
        "cells", write_each(view_cells(item, setting_of(item)), [](const std::string& cell) {
          return cell.empty() ? "-" : codec::printable(cell);
        }));
    if (query.table == RowObject::Whole) {
      made["object"] = object(item);
    } else if (query.table == RowObject::Metadata) {
      made["object"] = {{"apiVersion", kMetaApi},
                        {"kind", "PartialObjectMetadata"},
                        {"metadata", view_metadata(item, visible)}};
    }
    return made;
  }
};

std::string job_table(const Overview& overview) {
  std::vector<std::string> headings{"NAMESPACE"};
  for (const ViewColumn& column : columns_of(ViewResource::Jobs)) {
    headings.push_back(boost::to_upper_copy(std::string{column.name}));
  }
  Table table{std::move(headings)};
  for (const JobView* job : select_jobs(overview, {.in_line_order = true}).items) {
    std::vector<std::string> cells = view_cells(*job, overview.made_at);
    cells.insert(cells.begin(), job->ns.str());
    table.add(std::move(cells));
  }
  return table.str();
}

std::string_view status_reason(int code) {
  static const std::map<int, std::string_view> reasons{
      {400, "BadRequest"},        {401, "Unauthorized"},     {403, "Forbidden"},
      {404, "NotFound"},          {405, "MethodNotAllowed"}, {429, "TooManyRequests"},
      {503, "ServiceUnavailable"}};
  return reasons.contains(code) ? reasons.at(code) : "InternalError";
}

template <typename Row>
const Row* row_named(const std::vector<Row>& rows, std::string_view name) {
  const auto found = std::ranges::find(rows, name, [](const Row& row) { return row.name.view(); });
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace

std::string_view name_of(ViewResource resource) { return names_of(resource).plural; }

std::optional<ViewResource> view_resource_named(std::string_view plural) {
  const auto* found = std::ranges::find(kViewResources, plural, &ResourceNames::plural);
  return found == kViewResources.end()
             ? std::nullopt
             : std::optional{static_cast<ViewResource>(found - kViewResources.begin())};
}

std::optional<std::string> encode_view(const Overview& overview, const ViewQuery& query,
                                       const PodView* explained, VisibleNamespaces& visible) {
  const ViewWriter writer{overview, query, explained, visible};
  const bool list = query.name.empty();
  if (query.resource == ViewResource::Jobs) {
    visible.allow(query.ns);
    return list ? writer.list(select_jobs(overview, query))
                : writer.one(overview.find_job(query.ns, query.name));
  }
  if (query.resource == ViewResource::Queues) {
    return list ? writer.list(select_queues(overview, query))
                : writer.one(row_named(overview.queues, query.name));
  }
  if (query.resource == ViewResource::Reservations) {
    return list ? writer.list(select_reservations(overview, query))
                : writer.one(row_named(overview.reservations, query.name));
  }
  if (query.resource == ViewResource::Quotas) {
    const std::vector<QuotaView> quotas = quota_views(overview, query.ns);
    const auto found = std::ranges::find(
        quotas, query.name, [](const QuotaView& quota) { return quota.queue->name.view(); });
    return list ? writer.list(select_quotas(quotas, query))
                : writer.one(found == quotas.end() ? nullptr : &*found);
  }
  return list ? writer.list(select_nodes(overview, query, visible))
              : writer.one(row_named(overview.nodes, query.name));
}

std::optional<std::string> encode_usage_view(const StoredUsage& stored, const ViewQuery& query,
                                             Time now) {
  const Overview nothing{.made_at = now};
  VisibleNamespaces visible{false};
  const ViewWriter writer{nothing, query, nullptr, visible};
  const std::vector<UsageView> views = usage_views(stored, query.ns, now);
  if (query.name.empty()) {
    return writer.list(select_usage(views, query));
  }
  const auto found = std::ranges::find(views, query.name, &UsageView::name);
  return writer.one(found == views.end() ? nullptr : &*found);
}

std::string encode_job_list(const Overview& overview, Format format) {
  if (format == Format::Text) {
    return job_table(overview);
  }
  return with_list({}, "jobs", overview.jobs, [&](const JobView& job) {
    json::object object = view_metadata(job, VisibleNamespaces{});
    for (auto& [key, value] : view_status(job, overview.made_at)) {
      object[key] = value;
    }
    return object;
  });
}

std::string encode_view_group() {
  const json::object version{{"groupVersion", kViewsApi}, {"version", codec::kViewsVersion}};
  return json_text(json::object{{"apiVersion", "v1"},
                                {"kind", "APIGroup"},
                                {"name", codec::kViewsGroup},
                                {"versions", list_of(version)},
                                {"preferredVersion", version}});
}

std::string encode_view_resources() {
  const json::array resources = write_each(kViewResources, [](const ResourceNames& names) {
    return json::object{{"name", names.plural},
                        {"singularName", names.singular},
                        {"kind", names.kind},
                        {"namespaced", is_namespaced(*view_resource_named(names.plural))},
                        {"shortNames", write_each(std::array{names.short_name}, std::identity{})},
                        {"verbs", json::array{"get", "list"}}};
  });
  return json_text(json::object{{"apiVersion", "v1"},
                                {"kind", "APIResourceList"},
                                {"groupVersion", kViewsApi},
                                {"resources", resources}});
}

std::string encode_status(int code, std::string_view message) {
  return json_text(json::object{{"apiVersion", "v1"},
                                {"kind", "Status"},
                                {"metadata", json::object{}},
                                {"status", "Failure"},
                                {"message", message},
                                {"reason", status_reason(code)},
                                {"code", code}}) +
         "\n";
}

}  // namespace muster::views
