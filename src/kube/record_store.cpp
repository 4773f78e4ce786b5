#include "muster/kube/record_store.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "muster/kube/log.hpp"
#include "muster/kube/requests.hpp"

namespace muster::kube {
namespace {

constexpr std::size_t kRecordsOnFirstPage = 4;
constexpr std::size_t kMostRecordsAPage = 4'000;
constexpr std::size_t kRecordBytesAPage = std::size_t{1} << 20;

RecordError error_of(const ApiRequest& request, const ApiReply& reply) {
  using enum RecordError::Cause;
  if (reply.status == 409 || (reply.status == 404 && request.method == Method::Put)) {
    return {Changed, reply.message};
  }
  if (reply.status == 404) {
    return {NoCrd,
            "the CRD usagerecords.muster.scheduler is not installed; apply "
            "charts/muster/crds/usagerecords.yaml"};
  }
  return {reply.status == 403 ? Forbidden : Other, reply.message};
}

/// Records differ a thousandfold in size, so each page's length follows from the one before.
std::size_t next_page_limit(std::size_t limit, std::size_t bytes) {
  return std::clamp(limit * kRecordBytesAPage / std::max(bytes, std::size_t{1}), std::size_t{1},
                    std::min(limit * 4, kMostRecordsAPage));
}

template <typename Decode>
auto decoded_answer(Decode decode, std::string_view body) {
  try {
    return decode(body);
  } catch (const codec::DecodeError& error) {
    throw RecordError{RecordError::Cause::Other, error.what()};
  }
}

/// Too many, if a cell has a line break.
std::size_t runs_in(const codec::UsageRecord& record) {
  const auto lines = static_cast<std::size_t>(std::ranges::count(record.table, '\n'));
  return lines == 0 ? 0 : lines - 1;
}

/// The newest records that together have enough runs, still as text.
std::deque<codec::UsageRecord> latest_run_records(RecordStore& store) {
  std::deque<codec::UsageRecord> records;
  std::size_t runs = 0;
  store.list({.type = codec::RecordType::Runs}, [&](codec::UsageRecord record) {
    runs += runs_in(records.emplace_back(std::move(record)));
    while (runs - runs_in(records.front()) >= kRunsInHistory) {
      runs -= runs_in(records.front());
      records.pop_front();
    }
  });
  return records;
}

}  // namespace

std::string ApiRecordStore::call(const ApiRequest& request) {
  ApiReply reply = connection_.call(request);
  if (request.method != Method::Get && guard_.wrote) {
    guard_.wrote(reply);
  }
  if (!reply.ok()) {
    throw error_of(request, reply);
  }
  return std::move(reply.body);
}

void ApiRecordStore::list(const codec::RecordFilter& filter, const Take& take) {
  std::size_t limit = kRecordsOnFirstPage;
  std::string continue_token;
  do {
    const std::string body = call(list_records_request(filter, limit, continue_token));
    codec::RecordPage page = decoded_answer(codec::decode_record_page, body);
    for (codec::UsageRecord& record : page.records) {
      take(std::move(record));
    }
    limit = next_page_limit(limit, body.size());
    continue_token = std::move(page.continue_token);
  } while (!continue_token.empty());
}

void ApiRecordStore::put(codec::UsageRecord& record) {
  ApiRequest request = put_record_request(record);
  request.wanted = guard_.may_write;
  codec::UsageRecord stored = decoded_answer(codec::decode_record, call(request));
  record.version = std::move(stored.version);
  record.managed = stored.managed;
}

void ApiRecordStore::erase(const codec::RecordFilter& filter) {
  ApiRequest request = erase_records_request(filter);
  request.wanted = guard_.may_write;
  call(request);
}

std::vector<EndedRun> read_stored_runs(RecordStore& store) {
  std::deque<codec::UsageRecord> records = latest_run_records(store);
  std::vector<EndedRun> runs;
  runs.reserve(
      std::transform_reduce(records.begin(), records.end(), std::size_t{0}, std::plus{}, runs_in));
  for (; !records.empty(); records.pop_front()) {
    try {
      std::ranges::move(codec::decode_runs(records.front().table), std::back_inserter(runs));
    } catch (const codec::DecodeError& error) {
      log::warning("skipping the UsageRecord {}: {}", records.front().name, error.what());
    }
  }
  return runs;
}

}  // namespace muster::kube
