#pragma once

#include <vector>

#include "muster/model/resources.hpp"

namespace muster {

/// Quota for one model of an accelerator, which some Queue names.
struct ModelName {
  Symbol name;  ///< `RESOURCE@MODEL`
  Symbol resource;
  Symbol model;

  friend bool operator==(const ModelName&, const ModelName&) = default;
};

/// Pods are counted by model only under these names, so a cluster that uses none pays nothing.
class ModelNames {
 public:
  /// Does nothing for a plain resource.
  void add(const Symbol& name);

  [[nodiscard]] const std::vector<ModelName>& all() const { return names_; }
  /// What these amounts count as on this model, besides themselves.
  [[nodiscard]] Resources on(const Symbol& model, const Resources& amounts) const;
  /// Null if no Queue names it.
  [[nodiscard]] const Symbol* find(const Symbol& resource, const Symbol& model) const;
  /// The resource without its model.
  [[nodiscard]] const Symbol& plain(const Symbol& name) const;

  friend bool operator==(const ModelNames&, const ModelNames&) = default;

 private:
  std::vector<ModelName> names_;  ///< in order
};

}  // namespace muster
