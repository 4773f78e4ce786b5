#include "admission/order_writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace muster {
namespace {

constexpr Duration kBeforeOrderingAgain = std::chrono::seconds{2};
/// In the order in which they are deleted.
constexpr std::array kOrderKinds{Kind::ProvisioningRequest, Kind::CapacityBuffer,
                                 Kind::PodTemplate};

std::string hash_in_letters(std::string_view text) {
  constexpr int kBase = 36;
  std::array<char, 16> letters{};
  return {letters.begin(),
          std::to_chars(letters.begin(), letters.end(), std::hash<std::string_view>{}(text), kBase)
              .ptr};
}

Symbol name_of_set(const OrderForm& form, std::size_t place) {
  return Symbol{form.name.str() + "-" + std::to_string(place)};
}

}  // namespace

OrderWriter::OrderWriter(Context& context) : context_(context) {
  const auto& schedulers = context.settings().schedulers;
  const auto first = std::ranges::min_element(schedulers, {}, &Symbol::view);
  prefix_ = "muster-" +
            hash_in_letters(first == schedulers.end() ? "" : first->view()).substr(0, 4) + "-";
}

OrderForm OrderWriter::form_for(Kind kind, const Workload& work, std::size_t wish) const {
  const Task& first = *work.members.front();
  OrderForm form{.kind = kind, .owner = ref_of(first.pod)};
  if (const Job* job = lineage_of(first).job()) {
    form.owner_kind = job->kind;
    form.owner = ref_of(*job);
  }
  form.name = Symbol{prefix_ + hash_in_letters(form.owner.uid + "/" + std::to_string(wish))};
  return form;
}

std::vector<const OrderPart*> OrderWriter::parts_of(const OrderForm& form) const {
  std::vector<const OrderPart*> parts;
  for (const Kind kind : kOrderKinds) {
    const auto& all = context_.cache.objects().all<OrderPart>(kind);
    for (auto entry = all.lower_bound({form.owner.ns, form.name});
         entry != all.end() && entry->first.first == form.owner.ns &&
         entry->second.value.order == form.name;
         ++entry) {
      parts.push_back(&entry->second.value);
    }
  }
  return parts;
}

bool OrderWriter::is_due(const std::string& call) {
  while (recent_calls_.take_due(context_.now)) {
  }
  if (recent_calls_.has(call)) {
    return false;
  }
  recent_calls_.set(call, context_.now + kBeforeOrderingAgain);
  return true;
}

OrderWriter::Shown OrderWriter::write(const OrderForm& form, const OrderPlan& plan) {
  if (std::ranges::any_of(parts_of(form),
                          [&](const OrderPart* part) { return discarded_.contains(part->uid); })) {
    return {};
  }
  const auto find_or_create = [&](CreateOrderPart wanted) {
    const auto* part =
        context_.cache.objects().find<OrderPart>({form.owner.ns, wanted.name}, wanted.kind);
    const std::string call = std::string{info_of(wanted.kind).label} + "/" + wanted.name.str();
    if (part != nullptr) {
      recent_calls_.cancel(call);
    } else if (is_due(call)) {
      wanted.order = form.name;
      wanted.owner_kind = form.owner_kind;
      wanted.owner = form.owner;
      context_.actions.emplace_back(std::move(wanted));
    }
    return part;
  };

  std::vector<OrderedPods> pods;
  bool has_templates = true;
  for (const auto& [pod, count] : plan.sets) {
    const Symbol name = name_of_set(form, pods.size());
    has_templates &= find_or_create({.name = name, .pod = Rare{pod}}) != nullptr;
    pods.push_back({.pod_template = name, .count = count});
  }
  if (!has_templates) {
    return {};
  }
  Shown shown{.answer = OrderAnswer::Granted};
  const auto ask_for_room = [&](const Symbol& name, std::vector<OrderedPods> asked) {
    const OrderPart* part =
        find_or_create({.kind = form.kind, .name = name, .pods = std::move(asked)});
    shown.answer = std::max(shown.answer, part == nullptr ? OrderAnswer::None : part->answer);
    if (part != nullptr) {
      shown.made = std::min(shown.made, part->created);
      shown.message += part->message;
    }
  };
  if (form.kind == Kind::ProvisioningRequest) {
    ask_for_room(form.name, pods);
  } else {
    for (const OrderedPods& set : pods) {
      ask_for_room(set.pod_template, {set});
    }
  }
  return shown;
}

void OrderWriter::discard(const OrderForm& form) {
  for (const OrderPart* part : parts_of(form)) {
    discarded_.insert(part->uid);
  }
}

void OrderWriter::delete_unwanted(const std::set<ObjectName>* open) {
  std::set<std::string> unwanted;
  std::set<ObjectName> still_asked;
  for (const Kind kind : kOrderKinds) {
    for (const auto& [name, listed] : context_.cache.objects().all<OrderPart>(kind)) {
      const OrderPart& part = listed.value;
      const ObjectName order{part.ns, part.order};
      if (!part.order.view().starts_with(prefix_) ||
          ((open == nullptr || open->contains(order)) && !discarded_.contains(part.uid))) {
        continue;
      }
      unwanted.insert(part.uid);
      if (kind != Kind::PodTemplate) {
        still_asked.insert(order);
      }
      if ((kind != Kind::PodTemplate || !still_asked.contains(order)) && is_due(part.uid)) {
        context_.actions.emplace_back(DeleteOrderPart{
            .kind = kind, .part = {.ns = part.ns, .name = part.name.str(), .uid = part.uid}});
      }
    }
  }
  discarded_ = std::move(unwanted);
}

void OrderWriter::forget() {
  discarded_.clear();
  recent_calls_ = {};
}

}  // namespace muster
