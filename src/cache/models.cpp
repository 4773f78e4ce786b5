#include "muster/cache/models.hpp"

#include <algorithm>

namespace muster {

void ModelNames::add(const Symbol& name) {
  const std::size_t sign = name.view().find('@');
  const auto place = std::ranges::lower_bound(names_, name, {}, &ModelName::name);
  if (sign != std::string_view::npos && !name.view().ends_with('@') &&
      (place == names_.end() || place->name != name)) {
    names_.insert(place, {.name = name,
                          .resource = Symbol{name.view().substr(0, sign)},
                          .model = Symbol{name.view().substr(sign + 1)}});
  }
}

Resources ModelNames::on(const Symbol& model, const Resources& amounts) const {
  Resources counted;
  for (const ModelName& each : names_) {
    if (each.model == model) {
      counted.add(each.name, amounts[each.resource]);
    }
  }
  return counted;
}

const Symbol* ModelNames::find(const Symbol& resource, const Symbol& model) const {
  const auto found = std::ranges::find_if(names_, [&](const ModelName& each) {
    return each.model == model && each.resource == resource;
  });
  return found == names_.end() ? nullptr : &found->name;
}

const Symbol& ModelNames::plain(const Symbol& name) const {
  const auto found = std::ranges::find(names_, name, &ModelName::name);
  return found == names_.end() ? name : found->resource;
}

}  // namespace muster
