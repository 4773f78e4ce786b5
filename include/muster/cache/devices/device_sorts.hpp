#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "muster/cache/objects.hpp"
#include "muster/model/device_selector.hpp"
#include "muster/model/settings.hpp"

namespace muster {

/// A DeviceClass, or a *selection*: the devices of a class that some claim's selectors pick, such
/// as one MIG profile.
struct DeviceSort {
  Symbol device_class;
  Symbol name;      ///< `CLASS.deviceclass.resource.k8s.io/devices`, and then a selection
  Symbol resource;  ///< what it counts as: its name, unless the class has been given another
  Expressions expressions;  ///< the class's, and then its own
  std::vector<DeviceSelector> selectors;
  std::size_t slot = 0;
  std::uint64_t serial = 0;  ///< grows, so that a pool can tell which sorts are new to it
};

/// The sorts of device that are counted, and the names that they go by.
class DeviceSorts {
 public:
  /// A class has no expressions in its key.
  using Key = std::pair<Symbol, Expressions>;

  DeviceSorts(const Settings& settings, const Objects& objects)
      : settings_(settings), objects_(objects), accelerators_(settings.accelerators) {}

  /// A claim or a template has come or gone. Returns whether it brings a new selection.
  bool count_selections(const ClaimSpec& spec, int sign);
  /// Reads the classes and selections anew. With `is_on` false there are none.
  void read(bool is_on);

  [[nodiscard]] const std::map<Key, DeviceSort>& all() const { return sorts_; }
  [[nodiscard]] std::size_t slots() const { return slots_; }
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  /// Null if the class does not exist, or the selection is one too many.
  [[nodiscard]] const DeviceSort* find(const Symbol& device_class,
                                       const Expressions& selectors = {}) const;
  /// Those of the settings, and the classes of their drivers.
  [[nodiscard]] const Accelerators& accelerators() const { return accelerators_; }

  [[nodiscard]] Symbol resource_of(const Symbol& device_class) const;
  /// For a selection, the resource of its class. Any other resource comes back as it is.
  [[nodiscard]] const Symbol& whole_of(const Symbol& resource) const {
    const auto found = wholes_.find(resource);
    return found == wholes_.end() ? resource : found->second;
  }
  /// The class that serves a plain request on a node with no device plugin for it. It is empty if
  /// there is none, and null if the resource has nothing to do with any class.
  [[nodiscard]] const Symbol* class_behind(const Symbol& resource) const {
    const auto found = classes_behind_.find(resource);
    return found == classes_behind_.end() ? nullptr : &found->second;
  }

 private:
  void add_class(const DeviceClass& device_class, std::map<Key, DeviceSort>& before);
  void add_selection(const Key& key, std::map<Key, DeviceSort>& before);
  DeviceSort& add(const Key& key, Expressions expressions, std::map<Key, DeviceSort>& before);
  void give_slots(std::uint64_t kept_up_to);

  const Settings& settings_;
  const Objects& objects_;
  Accelerators accelerators_;
  std::map<Key, std::int64_t> selection_uses_;
  std::map<Key, DeviceSort> sorts_;
  std::unordered_map<Symbol, Symbol> wholes_;
  std::unordered_map<Symbol, Symbol> classes_behind_;
  std::size_t slots_ = 0;
  std::uint64_t serial_ = 0;
};

}  // namespace muster
