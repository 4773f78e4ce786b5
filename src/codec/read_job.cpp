#include <charconv>

#include "memory.hpp"
#include "read.hpp"

namespace muster::codec {
namespace {

/// Counts the numbers in a list such as `1,3-5`.
std::int32_t count_indexes(const Field& field) {
  const std::string_view text = field.text();
  std::int64_t count = 0;
  for (const char* next = text.begin(); next != text.end();) {
    std::int32_t first = 0;
    auto read = std::from_chars(next, text.end(), first);
    std::int32_t last = first;
    if (read.ec == std::errc{} && read.ptr != text.end() && *read.ptr == '-') {
      read = std::from_chars(read.ptr + 1, text.end(), last);
    }
    if (read.ec != std::errc{} || first < 0 || last < first ||
        (read.ptr != text.end() && *read.ptr != ',')) {
      field.reject("is not a list of indexes");
    }
    count += std::int64_t{last} - first + 1;
    next = read.ptr == text.end() ? read.ptr : read.ptr + 1;
  }
  return static_cast<std::int32_t>(std::min<std::int64_t>(count, INT32_MAX));
}

bool has_ended(const Field& status) {
  return std::ranges::any_of(status["conditions"].items(), [](const Field& condition) {
    const std::string_view type = condition["type"].text();
    return equal_in_any_case(condition["status"].text(), "True") &&
           (type == "Complete" || type == "Failed" || type == "FailureTarget" ||
            type == "SuccessCriteriaMet");
  });
}

}  // namespace

Job read_job(const Field& object) {
  const Field metadata = object["metadata"];
  const Field spec = object["spec"];
  const Field status = object["status"];
  Job job{.ns = namespace_of(metadata),
          .name = metadata["name"].symbol(),
          .uid = Symbol{uid_of(metadata)}};
  job.created = metadata["creationTimestamp"].time().value_or(Time{});
  job.parallelism = spec["parallelism"] ? read_count(spec["parallelism"]) : 1;
  if (spec["completions"]) {
    job.completions = read_count(spec["completions"]);
  }
  job.succeeded = read_count(status["succeeded"]);
  job.failed_indexes = count_indexes(status["failedIndexes"]);
  job.stopped = spec["suspend"].boolean() || metadata["deletionTimestamp"] || has_ended(status);
  job.memory = read_memory(metadata["annotations"], job.uid.view());
  return job;
}

}  // namespace muster::codec
