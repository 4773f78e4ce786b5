#include "muster/model/resources.hpp"

#include <algorithm>

namespace muster {
namespace {

bool has_foreign_domain(std::string_view name) {
  const std::size_t slash = name.find('/');
  return slash != std::string_view::npos && !name.substr(0, slash).ends_with("kubernetes.io");
}

}  // namespace

const Symbol& cpu_resource() {
  static const Symbol name{"cpu"};
  return name;
}

const Symbol& pods_resource() {
  static const Symbol name{"pods"};
  return name;
}

Resources::Resources(std::initializer_list<Entry> entries) {
  for (const Entry& entry : entries) {
    set(entry.name, entry.amount);
  }
}

void Resources::set(const Symbol& name, Amount amount) {
  const auto place = std::ranges::lower_bound(entries_, name, {}, &Entry::name);
  if (place != entries_.end() && place->name == name) {
    place->amount = amount;
  } else {
    entries_.insert(place, {.name = name, .amount = amount});
  }
}

void Resources::add(const Symbol& name, Amount amount) {
  const auto found = std::ranges::find(entries_, name, &Entry::name);
  if (found == entries_.end()) {
    if (amount != 0) {
      set(name, amount);
    }
    return;
  }
  found->amount += amount;
  if (found->amount == 0) {
    entries_.erase(found);
  }
}

void Resources::add(const Resources& other, Amount times) {
  for (const auto& [name, amount] : other) {
    add(name, amount * times);
  }
}

Resources& Resources::operator+=(const Resources& other) {
  add(other);
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  add(other, -1);
  return *this;
}

Resources operator+(Resources a, const Resources& b) {
  a += b;
  return a;
}

Resources operator-(Resources a, const Resources& b) {
  a -= b;
  return a;
}

Resources excess(const Resources& a, const Resources& b) {
  Resources result;
  for (const auto& [name, amount] : a) {
    result.add(name, std::max<Amount>(0, amount - b[name]));
  }
  return result;
}

bool is_extended(const Symbol& resource) {
  return has_foreign_domain(resource.view()) &&
         resource.view().find_first_of("@[") == std::string_view::npos;
}

Amount unit_of(const Symbol& resource) {
  constexpr Amount kCore = 1'000;
  if (resource == cpu_resource()) {
    return kCore;
  }
  return has_foreign_domain(resource.view()) ? kDevice : 1;
}

Symbol name_by_model(const Symbol& resource, const Symbol& model) {
  return Symbol{resource.str().append("@").append(model.view())};
}

}  // namespace muster
