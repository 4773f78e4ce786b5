#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "muster/codec/error.hpp"
#include "muster/model/object.hpp"
#include "muster/model/usage.hpp"

namespace muster::codec {

struct Snapshot {
  std::vector<Object> objects;
  StoredUsage usage;  ///< from its UsageRecords
};

/// Reads the output of `kubectl get -o json` or `-o yaml`, or a manifest of many documents.
/// Kinds that Muster has no use for are left out; PodGroups of both APIs are kept.
/// An error names the object and the field, but not the file.
Snapshot decode_whole_snapshot(std::string_view text);
inline std::vector<Object> decode_snapshot(std::string_view text) {
  return decode_whole_snapshot(text).objects;
}

/// Writes a v1 List piece by piece. The pieces, joined, read back to equal objects.
class SnapshotWriter {
 public:
  /// Appends the next piece to `out`.
  void write(const Object& object, std::string& out);
  /// Appends the last piece. Call it once, even if there were no objects.
  void finish(std::string& out);

 private:
  void begin(std::string& out);

  bool begun_ = false;
};

}  // namespace muster::codec
