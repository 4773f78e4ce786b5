// Which queue a pod is charged to.
#include <algorithm>

#include "muster/cache/cache.hpp"
#include "muster/model/names.hpp"

namespace muster {
namespace {

/// The queue that the group's running members have stayed in, although they now name another.
Symbol queue_kept_by(const Group& group) {
  const auto is_kept = [](const auto& entry) { return entry.first->key.kept && entry.second > 0; };
  const auto found = std::ranges::find_if(group.accounts, is_kept);
  return found == group.accounts.end() || !group.has_member_on_node() ? Symbol{}
                                                                      : found->first->key.named;
}

}  // namespace

Account::Key Cache::account_key(const Task& task) {
  Account::Key key =
      account_key(task.pod.ns, queue_named_by(task.pod, *task.inherited), task.group);
  key.user = user_of(task).view() == names::kUnknownUser ? Symbol{} : user_of(task);
  return key;
}

Account::Key Cache::account_key(const Symbol& ns, const Symbol& own, const Group* group) {
  const PodGroup* object = group == nullptr ? nullptr : group->object();

  // Volcano fills in `default` by itself, so a pod's own label says more than that.
  if (object == nullptr || object->spec.queue.empty() ||
      (object->spec.queue_is_implicit && !own.empty())) {
    return {.ns = ns, .named = own};
  }
  return {.ns = ns, .named = object->spec.queue, .implicit = object->spec.queue_is_implicit};
}

Account& Cache::account_for(const Account::Key& key) {
  const auto [entry, added] = accounts_.try_emplace(key);
  if (added) {
    entry->second.key = key;
    resolve(entry->second);
    QueueTree::enrol(entry->second);
  }
  return entry->second;
}

void Cache::resolve(Account& account) const {
  queues_.resolve(account, queue_label(namespace_labels(account.key.ns)));
  account.times = times_of(account.queue);
}

/// A running job stays in the queue that it started in, or an edit could take it past a cap. It
/// follows its labels only to a queue below that one.
Account& Cache::due_account(const Task& task, const Symbol& was_in) {
  const Pod& pod = task.pod;
  Account& named = account_for(account_key(task));
  Symbol started_in;
  if (!pod.node.empty() || task.issued) {
    const bool had_started =
        task.issued || task.state == TaskState::Bound || task.state == TaskState::Releasing;
    started_in = pod.started_in.empty() && had_started ? was_in : pod.started_in;
  } else if (task.group != nullptr && !named.problem) {
    started_in = queue_kept_by(*task.group);
  }
  if (started_in.empty() || started_in == named.queue_name || !queues_.cluster().linked) {
    return named;
  }
  if (const QueueState* queue = queues_.find(started_in);
      queue != nullptr && queue->contains(named.queue)) {
    return named;
  }
  doubtful_accounts_.insert(named.key);
  return account_for({.ns = pod.ns, .named = started_in, .kept = true, .user = named.key.user});
}

void Cache::reconsider_account(Task& task, const Symbol& was_in) {
  if (Account& due = due_account(task, was_in); &due != task.account) {
    move_to(task, due);
  }
}

void Cache::reconsider_accounts(const Group& group) {
  if (std::ranges::any_of(group.accounts,
                          [](const auto& entry) { return entry.first->key.kept; })) {
    for (Task* task : group.tasks) {
      reconsider_account(*task, task->account->queue_name);
    }
  }
}

}  // namespace muster
