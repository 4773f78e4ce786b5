#include "muster/cache/task.hpp"

#include "muster/model/names.hpp"

namespace muster {

std::string_view name_of(TaskState state) {
  switch (state) {
    case TaskState::Pending:
      return "Pending";
    case TaskState::Assumed:
      return "Assumed";
    case TaskState::Binding:
      return "Binding";
    case TaskState::Bound:
      return "Bound";
    case TaskState::Releasing:
      return "Releasing";
    case TaskState::Ended:
      break;
  }
  return "Ended";
}

const Symbol& user_of(const Task& task) {
  static const Symbol unknown{names::kUnknownUser};
  const Symbol& user = task.inherited->controls.user;
  return user.empty() ? unknown : user;
}

}  // namespace muster
