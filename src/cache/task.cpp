#include "muster/cache/task.hpp"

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

}  // namespace muster
