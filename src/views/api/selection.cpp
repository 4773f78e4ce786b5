#include "api/selection.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <iterator>
#include <ranges>
#include <sstream>
#include <tuple>
#include <unordered_set>

#include "api/objects.hpp"
#include "muster/cache/workloads/traits.hpp"
#include "muster/codec/base64.hpp"
#include "muster/codec/error.hpp"
#include "muster/codec/text.hpp"

namespace muster::views {
namespace {

constexpr std::size_t kMostSearchWords = 8;
/// A token is this and the key of the last item that was sent. It needs no state, so any replica
/// can go on from it.
constexpr std::string_view kTokenPrefix = "after ";

std::string key_after(const ViewQuery& query) {
  if (query.continue_token.empty()) {
    return "";
  }
  const std::string text = codec::decode_base64(query.continue_token);
  if (!text.starts_with(kTokenPrefix)) {
    throw codec::DecodeError{"continue: this is not a token that Muster gave"};
  }
  return text.substr(kTokenPrefix.size());
}

std::vector<std::string> search_words(const ViewQuery& query) {
  std::istringstream text{query.search};
  return {std::istream_iterator<std::string>{text}, {}};
}

bool has_all_words(const std::vector<std::string>& words,
                   std::initializer_list<std::string_view> texts) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return std::ranges::all_of(words, [&](const std::string& word) {
    return std::ranges::any_of(texts, [&](std::string_view text) {
      return !std::ranges::search(text, word, {}, lower, lower).empty();
    });
  });
}

/// `value_of` gives the text of a field by its path.
template <typename ValueOf>
bool has_fields(const Selector& fields, ValueOf value_of) {
  return std::ranges::all_of(fields, [&](const Requirement& term) {
    return (value_of(term.key.view()) == term.values.front().view()) == (term.op == Operator::In);
  });
}

std::string_view job_field(const JobView& job, std::string_view path) {
  if (path == "metadata.name") {
    return job.name;
  }
  if (path == "metadata.namespace") {
    return job.ns.view();
  }
  if (path == "status.wait.rule") {
    return job.wait ? name_of(job.wait->refusal.rule) : "";
  }
  if (path == "status.user") {
    return job.user.view();
  }
  return path == "status.queue" ? job.queue.view() : name_of(state_of(job));
}

bool is_wanted(const QueueView& queue, const ViewQuery& query,
               const std::vector<std::string>& words) {
  return matches(query.labels, queue.labels) &&
         has_fields(query.fields, [&](std::string_view) { return queue.name.view(); }) &&
         has_all_words(words, {queue.path});
}

std::string_view usage_field(const UsageView& usage, std::string_view path) {
  if (path == "metadata.name" || path == "status.month") {
    return path == "metadata.name" ? usage.name : usage.month;
  }
  if (path == "metadata.namespace") {
    return usage.key.ns.view();
  }
  return path == "status.queue" ? usage.key.queue.view() : usage.key.user.view();
}

std::vector<std::string_view> selectable_fields(ViewResource resource) {
  if (resource == ViewResource::Jobs) {
    return {"metadata.name", "metadata.namespace", "status.state",
            "status.queue",  "status.user",        "status.wait.rule"};
  }
  if (resource == ViewResource::Usage) {
    return {"metadata.name", "metadata.namespace", "status.month", "status.queue", "status.user"};
  }
  return {"metadata.name"};
}

/// One word of a search for jobs. It may begin with a namespace and a slash.
class JobWord {
 public:
  JobWord(const Overview& overview, const std::string& word) : whole_{word} {
    const std::string lower = boost::to_lower_copy(word);
    const std::size_t slash = lower.find('/');
    ns_ = slash == std::string::npos ? "" : lower.substr(0, slash);
    name_ = {lower.substr(slash + 1)};
    const std::size_t hash = std::hash<std::string_view>{}(name_.front());
    for (const PodOfJob& pod : overview.pods) {
      if (pod.name_hash == hash) {
        jobs_with_pod_.insert(pod.job_key);
      }
    }
  }

  /// It is the whole name of the job, or of one of its pods.
  [[nodiscard]] bool names(const JobView& job) const {
    return (ns_.empty() || job.ns.view() == ns_) &&
           (job.name == name_.front() || bare_name(job.job) == name_.front() ||
            jobs_with_pod_.contains(job.key));
  }
  [[nodiscard]] bool finds(const JobView& job) const {
    return names(job) || (job.ns.view() == ns_ && has_all_words(name_, {job.name})) ||
           has_all_words(whole_, {job.name, job.ns.view(), job.queue.view(), job.user.view()});
  }

 private:
  std::vector<std::string> whole_;
  std::string ns_;
  std::vector<std::string> name_;
  std::unordered_set<Symbol> jobs_with_pod_;
};

/// Those that the search names, then the line, then the rest by state. Among those, the jobs with
/// most accelerators come first.
void put_in_line_order(std::vector<const JobView*>& jobs, const std::vector<JobWord>& words) {
  std::vector<std::tuple<bool, std::size_t, JobState, double, std::size_t>> keys;
  keys.reserve(jobs.size());
  for (const JobView* job : jobs) {
    keys.emplace_back(
        std::ranges::none_of(words, [&](const JobWord& word) { return word.names(*job); }),
        job->wait ? job->wait->place.value_or(SIZE_MAX) : SIZE_MAX, state_of(*job),
        -job->accelerators, keys.size());
  }
  std::ranges::sort(keys);
  const std::vector<const JobView*> by_name = jobs;
  std::ranges::transform(keys, jobs.begin(),
                         [&](const auto& key) { return by_name[std::get<4>(key)]; });
}

/// `items` is in the order of `key_of`.
template <typename Items, typename KeyOf, typename Wanted>
auto select_page(const Items& items, const ViewQuery& query, KeyOf key_of, const Wanted& wanted) {
  Selection<typename Items::value_type> selection;
  const std::size_t limit = query.limit == 0 || query.in_line_order ? SIZE_MAX : query.limit;
  const auto first = query.continue_token.empty()
                         ? items.begin()
                         : std::ranges::upper_bound(items, key_after(query), {}, key_of);
  for (const auto& item : std::ranges::subrange{first, items.end()}) {
    if (!wanted(item)) {
      continue;
    }
    if (selection.items.size() < limit) {
      selection.items.push_back(&item);
    } else {
      ++selection.remaining;
    }
  }
  if (selection.remaining > 0) {
    selection.continue_token =
        codec::encode_base64(std::string{kTokenPrefix} + key_of(*selection.items.back()));
  }
  return selection;
}

}  // namespace

void check_query(const ViewQuery& query) {
  const bool jobs = query.resource == ViewResource::Jobs;
  const std::vector<std::string_view> fields = selectable_fields(query.resource);
  for (const Requirement& term : query.fields) {
    if (std::ranges::count(fields, term.key.view()) == 0) {
      throw codec::DecodeError{fmt::format("fieldSelector: \"{}\" is not one of {}",
                                           codec::excerpt(term.key.view()),
                                           fmt::join(fields, ", "))};
    }
  }
  if (query.in_line_order && !(jobs && key_after(query).empty())) {
    throw codec::DecodeError{"order=line is for musterjobs, and takes no continue"};
  }
  if (search_words(query).size() > kMostSearchWords) {
    throw codec::DecodeError{"search: it has more than 8 words"};
  }
  key_after(query);
}

Selection<JobView> select_jobs(const Overview& overview, const ViewQuery& query) {
  std::vector<JobWord> words;
  for (const std::string& word : search_words(query)) {
    words.emplace_back(overview, word);
  }
  // A space sorts before every character of a namespace.
  const auto key_of = [](const JobView& job) { return job.ns.str() + " " + job.name; };
  auto selection = select_page(overview.jobs, query, key_of, [&](const JobView& job) {
    return (query.ns.empty() || job.ns.view() == query.ns) && matches(query.labels, job.labels) &&
           has_fields(query.fields, [&](std::string_view path) { return job_field(job, path); }) &&
           std::ranges::all_of(words, [&](const JobWord& word) { return word.finds(job); });
  });
  if (query.in_line_order) {
    put_in_line_order(selection.items, words);
    if (query.limit > 0 && selection.items.size() > query.limit) {
      selection.remaining = selection.items.size() - query.limit;
      selection.items.resize(query.limit);
    }
  }
  return selection;
}

Selection<QueueView> select_queues(const Overview& overview, const ViewQuery& query) {
  const std::vector<std::string> words = search_words(query);
  const auto key_of = [](const QueueView& queue) { return queue.path; };
  return select_page(overview.queues, query, key_of,
                     [&](const QueueView& queue) { return is_wanted(queue, query, words); });
}

Selection<NodeView> select_nodes(const Overview& overview, const ViewQuery& query,
                                 const VisibleNamespaces& visible) {
  const std::vector<std::string> words = search_words(query);
  const auto key_of = [](const NodeView& node) { return node.name.str(); };
  return select_page(overview.nodes, query, key_of, [&](const NodeView& node) {
    // A label that is hidden must not answer a selector either.
    return (query.labels.empty() || matches(query.labels, labels_for(node, visible))) &&
           has_fields(query.fields, [&](std::string_view) { return node.name.view(); }) &&
           has_all_words(words, {node.name.view(), node.model.view(), node.domain});
  });
}

Selection<ReservationRow> select_reservations(const Overview& overview, const ViewQuery& query) {
  const std::vector<std::string> words = search_words(query);
  const auto key_of = [](const ReservationRow& row) { return row.name.str(); };
  return select_page(overview.reservations, query, key_of, [&](const ReservationRow& row) {
    return matches(query.labels, Labels{}) &&
           has_fields(query.fields, [&](std::string_view) { return row.name.view(); }) &&
           has_all_words(words, {row.name.view()});
  });
}

Selection<QuotaView> select_quotas(const std::vector<QuotaView>& views, const ViewQuery& query) {
  const auto key_of = [](const QuotaView& quota) {
    return quota.ns.str() + " " + quota.queue->path;
  };
  return select_page(views, query, key_of,
                     [&, words = search_words(query)](const QuotaView& quota) {
                       return is_wanted(*quota.queue, query, words);
                     });
}

Selection<UsageView> select_usage(const std::vector<UsageView>& views, const ViewQuery& query) {
  const std::vector<std::string> words = search_words(query);
  const auto key_of = [](const UsageView& usage) { return usage.key.ns.str() + " " + usage.name; };
  return select_page(views, query, key_of, [&](const UsageView& usage) {
    return matches(query.labels, Labels{}) &&
           has_fields(query.fields,
                      [&](std::string_view path) { return usage_field(usage, path); }) &&
           has_all_words(words,
                         {usage.key.ns.view(), usage.key.queue.view(), usage.key.user.view()});
  });
}

}  // namespace muster::views
