#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "muster/codec/snapshot.hpp"

// Each fuzzer is one source file that includes this and defines `fuzz`.
namespace muster::fuzzing {

void fuzz(std::string_view input);

inline void require(bool holds, const char* rule) {
  if (!holds) {
    std::fprintf(stderr, "broken rule: %s\n", rule);
    std::abort();
  }
}

/// Absent for bad input. Any exception but a DecodeError ends the run.
template <typename Decode>
auto decoded(Decode decode) -> std::optional<decltype(decode())> {
  try {
    return decode();
  } catch (const codec::DecodeError& error) {
    const std::string_view message = error.what();
    require(!message.empty() && message.find('\n') == std::string_view::npos,
            "an error is one line");
    return std::nullopt;
  }
}

inline void require_round_trip(std::vector<Object> objects) {
  // A snapshot has a pod's request as the cache counts it, and no job's version.
  for (Object& object : objects) {
    if (auto* pod = std::get_if<Pod>(&object)) {
      count_resize_by_container(*pod);
    } else if (auto* job = std::get_if<Job>(&object)) {
      job->version = {};
    }
  }
  codec::SnapshotWriter writer;
  std::string text;
  for (const Object& object : objects) {
    writer.write(object, text);
  }
  writer.finish(text);
  require(codec::decode_snapshot(text) == objects, "a snapshot reads back to equal objects");
}

}  // namespace muster::fuzzing

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  muster::fuzzing::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
