#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

#include "muster/codec/usage_record.hpp"
#include "muster/kube/api_client.hpp"

namespace muster::kube {

class RecordError : public std::runtime_error {
 public:
  enum class Cause : std::uint8_t {
    NoCrd,
    Forbidden,
    Changed,  ///< somebody else wrote or deleted the record
    Other,
  };

  RecordError(Cause cause, const std::string& message)
      : std::runtime_error(message), cause_(cause) {}

  [[nodiscard]] Cause cause() const { return cause_; }
  /// This cluster is not set up to keep records.
  [[nodiscard]] bool is_unavailable() const {
    return cause_ == Cause::NoCrd || cause_ == Cause::Forbidden;
  }

 private:
  Cause cause_;
};

/// Where UsageRecords are kept. Calls block, and throw `RecordError`.
class RecordStore {
 public:
  using Take = std::function<void(codec::UsageRecord record)>;

  virtual ~RecordStore() = default;

  /// In name order, and so the oldest first. Only a few are in memory at once.
  virtual void list(const codec::RecordFilter& filter, const Take& take) = 0;
  /// Creates a record that has no version, and else replaces that very version. It sets the new
  /// one.
  virtual void put(codec::UsageRecord& record) = 0;
  virtual void erase(const codec::RecordFilter& filter) = 0;
};

class ApiRecordStore final : public RecordStore {
 public:
  /// Is asked before each write, and shown each write's answer.
  struct Guard {
    std::function<bool()> may_write;
    std::function<void(const ApiReply&)> wrote;
  };

  ApiRecordStore(ApiServer& server, std::stop_token stop, Guard guard = {})
      : connection_(server, std::move(stop)), guard_(std::move(guard)) {}

  void list(const codec::RecordFilter& filter, const Take& take) override;
  void put(codec::UsageRecord& record) override;
  void erase(const codec::RecordFilter& filter) override;

 private:
  std::string call(const ApiRequest& request);

  ApiConnection connection_;
  Guard guard_;
};

/// At least the latest `kRunsInHistory`, if there are that many.
std::vector<EndedRun> read_stored_runs(RecordStore& store);

}  // namespace muster::kube
