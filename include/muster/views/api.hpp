#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "muster/codec/delegation.hpp"
#include "muster/model/usage.hpp"
#include "muster/model/visible_namespaces.hpp"
#include "muster/views/overview.hpp"

// The aggregated API: musterjobs and its siblings, as kubectl and the page read them.
namespace muster::views {

inline constexpr std::string_view kViewsApi = "views.muster.scheduler/v1alpha1";

enum class ViewResource : std::uint8_t { Jobs, Queues, Nodes, Usage, Quotas, Reservations };

inline bool is_namespaced(ViewResource resource) {
  return resource == ViewResource::Jobs || resource == ViewResource::Usage ||
         resource == ViewResource::Quotas;
}

/// Its plural, such as `musterjobs`.
std::string_view name_of(ViewResource resource);
std::optional<ViewResource> view_resource_named(std::string_view plural);

/// What each row of a Table carries beside its cells.
enum class RowObject : std::uint8_t { None, Metadata, Whole };

struct ViewQuery {
  ViewResource resource = ViewResource::Jobs;
  std::string ns;    ///< empty for all
  std::string name;  ///< empty for a list
  Selector labels;
  Selector fields;
  std::size_t limit = 0;  ///< 0 for all
  std::string continue_token;
  std::optional<RowObject> table;  ///< absent for plain objects

  // For the page, which cannot take every job of a large cluster every few seconds.
  std::string search;          ///< words that must all be found in an item
  bool in_line_order = false;  ///< waiting jobs first; such a list cannot be continued
  bool brief = false;          ///< no labels
};

/// Throws `DecodeError` for a field that the resource cannot be selected by, or a bad token.
void check_query(const ViewQuery& query);

/// A List, whose items name nothing of another namespace than their own, or one object with its
/// details, or a Table of either. Absent if there is no object of the query's name.
/// `explained` is for a job's `waiting_pod`, and may be null.
std::optional<std::string> encode_view(const Overview& overview, const ViewQuery& query,
                                       const PodView* explained, VisibleNamespaces& visible);

/// The same for musterusages, which need no overview.
std::optional<std::string> encode_usage_view(const StoredUsage& stored, const ViewQuery& query,
                                             Time now);

/// The answers for `/apis/GROUP` and `/apis/GROUP/VERSION`.
std::string encode_view_group();
std::string encode_view_resources();
/// A failure, in the form that kubectl prints.
std::string encode_status(int code, std::string_view message);

}  // namespace muster::views
