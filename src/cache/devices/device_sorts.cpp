#include "muster/cache/devices/device_sorts.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <utility>

#include "tally.hpp"

namespace muster {
namespace {

/// Users choose selectors, and each selection is counted on every node. Further ones are guesses.
constexpr std::size_t kMostSelections = 64;
constexpr std::size_t kLongestShownSelector = 200;

std::string class_resource(std::string_view device_class) {
  return std::string{device_class} + ".deviceclass.resource.k8s.io/devices";
}

/// What goes between the brackets of a selection's name.
std::string describe_selection(const Expressions& expressions,
                               std::span<const DeviceSelector> selectors) {
  std::string text;
  if (std::ranges::all_of(selectors, &DeviceSelector::is_only_equalities)) {
    for (const DeviceSelector& selector : selectors) {
      for (const auto& [key, value] : selector.equalities()) {
        text.append(text.empty() ? "" : " ").append(key.view()).append("=").append(value.view());
      }
    }
  } else {
    for (const Symbol& expression : expressions) {
      text.append(text.empty() ? "" : "; ").append(expression.view());
    }
  }
  // An @ would make it a name by model.
  const auto is_unfit = [](char letter) { return letter == '@' || letter < ' ' || letter > '~'; };
  if (text.size() <= kLongestShownSelector && std::ranges::none_of(text, is_unfit)) {
    return text;
  }
  boost::crc_32_type digest;
  digest.process_bytes(text.data(), text.size());
  return "#" + std::to_string(digest.checksum());
}

}  // namespace

bool DeviceSorts::count_selections(const ClaimSpec& spec, int sign) {
  bool is_new = false;
  for (const DeviceRequest& request : spec.requests) {
    for (const DeviceRequest::Alternative& wanted : request.alternatives) {
      if (wanted.selectors.empty()) {
        continue;
      }
      const Key key{wanted.device_class, wanted.selectors};
      tally(selection_uses_, key, sign);
      // One that nobody uses any more is dropped with the next reading, which is dear.
      is_new |= sign > 0 && !sorts_.contains(key) && find(key.first) != nullptr &&
                selection_uses_.size() <= kMostSelections;
    }
  }
  return is_new;
}

const DeviceSort* DeviceSorts::find(const Symbol& device_class,
                                    const Expressions& selectors) const {
  const auto found = sorts_.find({device_class, selectors});
  return found == sorts_.end() ? nullptr : &found->second;
}

Symbol DeviceSorts::resource_of(const Symbol& device_class) const {
  if (const auto named = settings_.device_classes.find(device_class);
      named != settings_.device_classes.end()) {
    return named->second;
  }
  const auto* found = objects_.find<DeviceClass>({{}, device_class});
  return found == nullptr || found->extended_resource.empty()
             ? Symbol{class_resource(device_class.view())}
             : found->extended_resource;
}

DeviceSort& DeviceSorts::add(const Key& key, Expressions expressions,
                             std::map<Key, DeviceSort>& before) {
  DeviceSort& sort = sorts_[key];
  if (const auto old = before.find(key);
      old != before.end() && old->second.expressions == expressions) {
    return sort = std::move(old->second);
  }
  sort = {.device_class = key.first, .expressions = std::move(expressions), .serial = ++serial_};
  for (const Symbol& expression : sort.expressions) {
    sort.selectors.emplace_back(expression.view());
  }
  return sort;
}

void DeviceSorts::add_class(const DeviceClass& device_class, std::map<Key, DeviceSort>& before) {
  const Symbol& name = device_class.name;
  DeviceSort& sort = add({name, {}}, device_class.selectors, before);
  sort.name = Symbol{class_resource(name.view())};
  sort.resource = resource_of(name);
  for (const DeviceSelector& selector : sort.selectors) {
    for (const auto& [key, value] : selector.equalities()) {
      const std::string_view driver = value.view().substr(1, value.view().size() - 2);
      if (key.view() == kDriverKey && settings_.accelerators.has(Symbol{class_resource(driver)})) {
        accelerators_.add_class(sort.resource);
      }
    }
  }
  classes_behind_[Symbol{std::string{kClassRequestPrefix}.append(name.view())}] = name;
  Symbol& behind_resource = classes_behind_[sort.resource];
  if (settings_.requests_stand_for_claims && behind_resource.empty()) {
    behind_resource = name;
  }
  if (device_class.extended_resource.empty()) {
    return;
  }
  Symbol& behind = classes_behind_[device_class.extended_resource];
  const auto* rival = objects_.find<DeviceClass>({{}, behind});
  if (rival == nullptr || rival->extended_resource != device_class.extended_resource ||
      rival->created < device_class.created) {
    behind = name;
  }
}

void DeviceSorts::add_selection(const Key& key, std::map<Key, DeviceSort>& before) {
  const DeviceSort* whole = find(key.first);
  if (whole == nullptr || sorts_.contains(key) ||
      sorts_.size() == objects_.all<DeviceClass>().size() + kMostSelections) {
    return;
  }
  Expressions expressions = whole->expressions;
  expressions.insert(expressions.end(), key.second.begin(), key.second.end());
  DeviceSort& sort = add(key, std::move(expressions), before);
  const std::span own = std::span{sort.selectors}.last(key.second.size());
  sort.name = sort.resource =
      Symbol{whole->name.str() + "[" + describe_selection(key.second, own) + "]"};
  wholes_[sort.resource] = whole->resource;
}

void DeviceSorts::give_slots(std::uint64_t kept_up_to) {
  std::set<std::size_t> taken;
  for (const auto& [key, sort] : sorts_) {
    if (sort.serial <= kept_up_to) {
      taken.insert(sort.slot);
    }
  }
  std::size_t next = 0;
  for (auto& [key, sort] : sorts_) {
    if (sort.serial > kept_up_to) {
      while (!taken.insert(next).second) {
        ++next;
      }
      sort.slot = next;
    }
  }
  slots_ = taken.empty() ? 0 : *taken.rbegin() + 1;
}

void DeviceSorts::read(bool is_on) {
  std::map<Key, DeviceSort> before = std::exchange(sorts_, {});
  const std::uint64_t kept_up_to = serial_;
  wholes_.clear();
  classes_behind_.clear();
  for (const auto& [name, entry] : objects_.all<DeviceClass>()) {
    if (is_on) {
      add_class(entry.value, before);
    }
  }
  // Those that are counted already go first, so that no newcomer makes them guesses.
  for (const bool is_counted : {true, false}) {
    for (const auto& [key, uses] : selection_uses_) {
      if (before.contains(key) == is_counted) {
        add_selection(key, before);
      }
    }
  }
  give_slots(kept_up_to);
}

}  // namespace muster
