#include "muster/model/usage.hpp"

#include <algorithm>
#include <set>

namespace muster {

std::size_t UsageKey::Hash::operator()(const UsageKey& key) const {
  std::size_t hash = 0;
  for (const Symbol* part : {&key.queue, &key.ns, &key.user, &key.model}) {
    hash = (hash * 31) + std::hash<Symbol>{}(*part);
  }
  return hash;
}

double ResourceHours::operator[](const Symbol& resource) const {
  const auto found = std::ranges::find(used, resource, &std::pair<Symbol, double>::first);
  return found == used.end() ? 0 : found->second;
}

void ResourceHours::add(const Symbol& resource, double hours) {
  const auto found = std::ranges::find(used, resource, &std::pair<Symbol, double>::first);
  if (found != used.end()) {
    found->second += hours;
  } else if (hours > 0) {
    used.emplace_back(resource, hours);
  }
}

void ResourceHours::add(const ResourceHours& other) {
  lost += other.lost;
  for (const auto& [resource, hours] : other.used) {
    add(resource, hours);
  }
}

void add_rows(UsageRows& sum, const UsageRows& more) {
  for (const auto& [key, hours] : more) {
    sum[key].add(hours);
  }
}

std::vector<Symbol> resources_in(const UsageRows& rows) {
  std::set<Symbol> names;
  for (const auto& [key, hours] : rows) {
    for (const auto& entry : hours.used) {
      names.insert(entry.first);
    }
  }
  return {names.begin(), names.end()};
}

UsageTable::UsageTable(const UsageRows& rows) : resources_(resources_in(rows)) {
  keys_.reserve(rows.size());
  figures_.reserve(rows.size() * (1 + resources_.size()));
  for (const auto& [key, hours] : rows) {
    keys_.push_back(key);
    figures_.push_back(static_cast<float>(hours.lost));
    for (const Symbol& resource : resources_) {
      figures_.push_back(static_cast<float>(hours[resource]));
    }
  }
}

void UsageTable::append(UsageKey key, std::span<const float> figures) {
  keys_.push_back(std::move(key));
  figures_.insert(figures_.end(), figures.begin(), figures.end());
}

void UsageTable::add_row_to(ResourceHours& sum, std::size_t row) const {
  std::size_t at = row * (1 + resources_.size());
  sum.lost += figures_[at];
  for (const Symbol& resource : resources_) {
    sum.add(resource, figures_[++at]);
  }
}

void UsageTable::add_to(UsageRows& sum) const {
  for (std::size_t row = 0; row < keys_.size(); ++row) {
    add_row_to(sum[keys_[row]], row);
  }
}

std::vector<TraceJob> history_of(std::vector<EndedRun> runs) {
  std::ranges::stable_sort(runs, {}, &EndedRun::end);
  using Identity = std::tuple<const void*, std::string_view, Time, Time>;
  std::set<Identity> seen;
  std::vector<EndedRun*> once;
  for (EndedRun& run : runs) {
    if (seen.emplace(run.job.ns.identity(), run.job.name, run.job.submit, run.start).second) {
      once.push_back(&run);
    }
  }
  std::vector<TraceJob> jobs;
  jobs.reserve(once.size());
  for (EndedRun* run : std::span{once}.last(std::min(once.size(), kRunsInHistory))) {
    if (!run->evicted) {
      jobs.push_back(std::move(run->job));
    }
  }
  return jobs;
}

}  // namespace muster
