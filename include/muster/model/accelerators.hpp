#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "muster/model/resources.hpp"

namespace muster {

/// Says which resources are GPUs or the like. A network card is an extended resource, and is none.
class Accelerators {
 public:
  /// A pattern may hold one `*`. The first one replaces the well-known names.
  void add_pattern(std::string pattern) { patterns_.push_back(std::move(pattern)); }
  /// For a DeviceClass whose driver makes accelerators, whatever the class is called.
  void add_class(const Symbol& resource) { classes_.insert(resource); }

  /// One model or one selection of an accelerator is none, since its plain name counts it too.
  [[nodiscard]] bool has(const Symbol& resource) const;
  /// A share of one counts as its fraction.
  [[nodiscard]] double count_in(const Resources& resources) const;

 private:
  std::vector<std::string> patterns_;
  std::set<Symbol> classes_;
};

}  // namespace muster
