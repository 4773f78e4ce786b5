#include "memory.hpp"

#include <bit>

#include "muster/codec/timestamp.hpp"
#include "muster/model/duration.hpp"
#include "muster/model/names.hpp"
#include "read.hpp"
#include "write.hpp"

namespace muster::codec {
namespace {

using Memory = WorkloadMemory;

std::uint64_t read_hash(const Field& field) { return std::bit_cast<std::uint64_t>(field.int64()); }

std::int64_t write_hash(std::uint64_t hash) { return std::bit_cast<std::int64_t>(hash); }

std::string write_time(const std::optional<Time>& time) { return time ? format_time(*time) : ""; }

Memory::Wait read_saved_wait(const Field& wait) {
  Memory::Wait read{.since = *wait.required("since").time()};
  read.backs_off_until = wait["backsOffUntil"].time();
  read.starved_at = wait["starvedAt"].time();
  read.failures = read_count(wait["failures"]);
  read.lost_rooms = read_count(wait["lostRooms"]);
  read.failed_pods = read_hash(wait["failedPods"]);
  read.first_absent = wait["firstAbsent"].str();
  if (const Field ban = wait["ban"]) {
    read.ban = {.pods = read_hash(ban["pods"]),
                .nodes = read_hash(ban["nodes"]),
                .node_count = read_count(ban["nodeCount"])};
  }
  return read;
}

json::object write_saved(const Memory::Wait& wait) {
  json::object object{{"since", format_time(wait.since)},
                      {"failures", wait.failures},
                      {"lostRooms", wait.lost_rooms},
                      {"failedPods", write_hash(wait.failed_pods)}};
  put(object, "backsOffUntil", write_time(wait.backs_off_until));
  put(object, "starvedAt", write_time(wait.starved_at));
  put(object, "firstAbsent", wait.first_absent);
  if (wait.ban) {
    object["ban"] = {{"pods", write_hash(wait.ban->pods)},
                     {"nodes", write_hash(wait.ban->nodes)},
                     {"nodeCount", wait.ban->node_count}};
  }
  return object;
}

Memory::Eviction read_saved_eviction(const Field& eviction) {
  Memory::Eviction read{.at = *eviction.required("at").time()};
  read.job = eviction.required("job").symbol();
  read.cause = eviction["cause"].symbol();
  read.queue = eviction["queue"].symbol();
  read.beneficiary = eviction["for"].symbol();
  read.chain = read_each(eviction["chain"], std::mem_fn(&Field::symbol));
  read.lost_nodes = read_each(eviction["lostNodes"], std::mem_fn(&Field::symbol));
  read.passed_limit = read_duration(eviction["passedLimit"].text());
  read.submission = eviction["submission"].symbol();
  read.times_stuck = read_count(eviction["timesStuck"]);
  return read;
}

json::object write_saved(const Memory::Eviction& eviction) {
  json::object object{{"job", eviction.job.view()},
                      {"at", format_time(eviction.at)},
                      {"cause", eviction.cause.view()}};
  put(object, "queue", eviction.queue.view());
  put(object, "for", eviction.beneficiary.view());
  put(object, "chain", write_each(eviction.chain, write_symbol));
  put(object, "lostNodes", write_each(eviction.lost_nodes, write_symbol));
  put(object, "passedLimit", eviction.passed_limit ? format_duration(*eviction.passed_limit) : "");
  put(object, "submission", eviction.submission.view());
  if (eviction.times_stuck > 0) {
    object["timesStuck"] = eviction.times_stuck;
  }
  return object;
}

json::object write_saved(const Memory::GoesWith& goes_with) {
  return {{"pod", goes_with.breaker.view()},
          {"at", format_time(goes_with.at)},
          {"cause", goes_with.cause.view()}};
}

Memory read_parts(const Field& root) {
  Memory memory;
  if (const Field wait = root["wait"]) {
    memory.wait = read_saved_wait(wait);
  }
  if (const Field eviction = root["eviction"]) {
    memory.eviction = read_saved_eviction(eviction);
  }
  if (const Field goes_with = root["goesWith"]) {
    const Time at = *goes_with.required("at").time();
    Memory::GoesWith& read = memory.goes_with.emplace(Memory::GoesWith{.at = at});
    read.breaker = goes_with.required("pod").symbol();
    read.cause = goes_with["cause"].symbol();
  }
  return memory;
}

}  // namespace

Rare<WorkloadMemory> read_memory(const Field& annotations, std::string_view uid) {
  Rare<Memory> memory;
  std::string ignored;
  attempt(ignored, [&] {
    if (const Field text = annotations[names::kMemoryAnnotation]) {
      const Document document{text.text()};
      memory = Rare{document.root()["uid"].text() == uid ? read_parts(document.root()) : Memory{}};
    }
  });
  return memory;
}

std::string write_memory(const WorkloadMemory& memory, std::string_view uid) {
  json::object object = object_of("uid", uid);
  const auto put_part = [&](std::string_view key, const auto& part) {
    if (part) {
      object[key] = write_saved(*part);
    }
  };
  put_part("wait", memory.wait);
  put_part("eviction", memory.eviction);
  put_part("goesWith", memory.goes_with);
  return object.size() == 1 ? "" : json_text(object);
}

Symbol read_started_in(const Field& annotations, std::string_view uid) {
  const std::string_view text = annotations[names::kStartedInAnnotation].text();
  const std::size_t slash = text.find('/');
  return slash != std::string_view::npos && text.substr(slash + 1) == uid
             ? Symbol{text.substr(0, slash)}
             : Symbol{};
}

std::string write_started_in(const Symbol& queue, std::string_view uid) {
  return queue.empty() ? "" : queue.str().append("/").append(uid);
}

}  // namespace muster::codec
