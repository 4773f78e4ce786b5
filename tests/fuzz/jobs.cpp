#include "harness.hpp"
#include "muster/codec/trace.hpp"

void muster::fuzzing::fuzz(std::string_view input) {
  const std::optional<Trace> trace = decoded([&] { return codec::decode_jobs(input); });
  if (!trace) {
    return;
  }
  for (const TraceJob& job : trace->jobs) {
    require(!job.name.empty() && job.pods >= 1, "a job has a name and a pod");
    require(job.submit >= Time{} && job.duration >= Duration{}, "no time is negative");
  }
  // Writing rounds a time to the second, so the text settles only after one trip.
  const std::string written = codec::encode_jobs(trace->jobs);
  const std::optional<Trace> again = decoded([&] { return codec::decode_jobs(written); });
  require(again && again->jobs.size() == trace->jobs.size(), "what is written can be read");
  require(codec::encode_jobs(again->jobs) == written, "it is then written the same way");
}
