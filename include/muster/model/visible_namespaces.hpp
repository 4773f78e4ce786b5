#pragma once

#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace muster {

/// Of a key such as `namespace/name` or `namespace/Kind/name`.
inline std::string_view namespace_of(std::string_view key) { return key.substr(0, key.find('/')); }

/// The namespaces whose names, and whose objects' names, a reader may learn.
class VisibleNamespaces {
 public:
  explicit VisibleNamespaces(bool everything = false) : everything_(everything) {}

  void allow(std::string ns) { allowed_.insert(std::move(ns)); }
  [[nodiscard]] bool sees_everything() const { return everything_; }
  /// Notes the namespace if it is hidden.
  bool sees(std::string_view ns) {
    if (everything_ || allowed_.contains(ns)) {
      return true;
    }
    withheld_.emplace(ns);
    return false;
  }
  /// What has been hidden. The reader's rights there are worth asking about.
  [[nodiscard]] const std::set<std::string, std::less<>>& withheld() const { return withheld_; }

 private:
  bool everything_;
  std::set<std::string, std::less<>> allowed_;
  std::set<std::string, std::less<>> withheld_;
};

}  // namespace muster
