#pragma once

#include <algorithm>
#include <functional>
#include <map>

#include "muster/kube/record_store.hpp"

namespace muster::testing {

/// Keeps records as their JSON, with the API server's rules for versions and label selectors.
class MemoryStore final : public kube::RecordStore {
 public:
  void list(const codec::RecordFilter& filter, const Take& take) override {
    for (const auto& [name, kept] : records_) {
      if (kept.is_in(filter)) {
        take(codec::decode_record(kept.json));
      }
    }
  }

  void put(codec::UsageRecord& record) override {
    const auto found = records_.find(record.name);
    if (record.version != (found == records_.end() ? "" : found->second.version)) {
      throw kube::RecordError{kube::RecordError::Cause::Changed, record.name + " has changed"};
    }
    codec::UsageRecord stored = record;
    stored.version = std::to_string(++writes);
    Kept& kept = records_[record.name];
    bytes -= kept.json.size();
    kept = {.type = record.type,
            .until = std::chrono::ceil<std::chrono::seconds>(record.measured_until),
            .version = stored.version,
            .json = codec::encode_record(stored)};
    bytes += kept.json.size();
    most_bytes = std::max(most_bytes, bytes);
    largest = std::max(largest, kept.json.size());
    if (writes == loses_answer_to) {
      throw kube::RecordError{kube::RecordError::Cause::Other, "no answer"};
    }
    record.version = stored.version;
  }

  void erase(const codec::RecordFilter& filter) override {
    std::erase_if(records_, [&](const auto& entry) {
      bytes -= entry.second.is_in(filter) ? entry.second.json.size() : 0;
      return entry.second.is_in(filter);
    });
  }

  [[nodiscard]] std::vector<std::string> names(codec::RecordType type) const {
    std::vector<std::string> found;
    for (const auto& [name, kept] : records_) {
      if (kept.type == type) {
        found.push_back(name);
      }
    }
    return found;
  }

  int writes = 0;
  int loses_answer_to = 0;  ///< this write lands, and its caller is not told
  std::size_t bytes = 0;
  std::size_t most_bytes = 0;
  std::size_t largest = 0;

 private:
  struct Kept {
    codec::RecordType type{};
    Time until;
    std::string version;
    std::string json;

    [[nodiscard]] bool is_in(const codec::RecordFilter& filter) const {
      return type == filter.type && until > filter.after && until <= filter.until;
    }
  };

  std::map<std::string, Kept> records_;
};

}  // namespace muster::testing
