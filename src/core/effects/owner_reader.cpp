#include "effects/owner_reader.hpp"

#include <algorithm>

#include "muster/model/visible_namespaces.hpp"

namespace muster {

using namespace std::chrono_literals;

void OwnerReader::follow_up(Task& task) {
  const Lineage lineage = task.waiting() && context_.active() ? lineage_of(task) : Lineage{};
  if (!context_.cache.awaits_owner(lineage)) {
    return;
  }
  const std::string name = lineage.unread->key.str() + " " + lineage.unread_uid.str();
  if (questions_.try_emplace(name, Question{.key = lineage.unread->key, .uid = lineage.unread_uid})
          .second) {
    reads_.set(name, context_.now);
  }
}

void OwnerReader::advance() {
  while (const auto name = reads_.take_due(context_.now)) {
    Question& question = questions_.at(*name);
    Family* family = context_.cache.families().find(question.key);
    if (family == nullptr || lineage_from(family, question.uid).unread != family) {
      questions_.erase(*name);
      continue;
    }
    context_.actions.emplace_back(ReadOwner{.kind = family->kind,
                                            .job = {.ns = Symbol{namespace_of(family->key.view())},
                                                    .name = std::string{bare_name(family->key)},
                                                    .uid = question.uid.str()}});
    reads_.set(*name, context_.now + back_off(1s, question.attempts++, 30s));
  }
}

}  // namespace muster
