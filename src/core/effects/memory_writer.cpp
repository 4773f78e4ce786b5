#include "effects/memory_writer.hpp"

#include "muster/model/overloaded.hpp"

namespace muster {
namespace {

constexpr Duration kBeforeSavingAgain = std::chrono::seconds{2};
constexpr Duration kLongestBetweenSaves = std::chrono::minutes{5};

SaveMemory address_of(Carrier carrier) {
  return std::visit(
      Overloaded{
          [](const Pod* pod) { return SaveMemory{.object = ref_of(*pod)}; },
          [](const Job* job) { return SaveMemory{.kind = job->kind, .object = ref_of(*job)}; },
          [](const PodGroup* group) {
            return SaveMemory{
                .kind = kind_of(group->api),
                .object = {.ns = group->ns, .name = group->name.str(), .uid = group->uid}};
          }},
      carrier);
}

/// Null if the object is gone.
const WorkloadMemory* shown_for(const Cache& cache, const SaveMemory& write) {
  if (write.kind == Kind::Pod) {
    const Task* task = cache.find_task(write.object.uid);
    return task == nullptr || task->stand_in ? nullptr : &*task->pod.memory;
  }
  if (job_kind_of(write.kind) != nullptr) {
    const Job* job = cache.workloads().find_job(Symbol{write.object.uid});
    return job == nullptr ? nullptr : &*job->memory;
  }
  const auto* object =
      cache.objects().find<PodGroup>({write.object.ns, Symbol{write.object.name}}, write.kind);
  return object == nullptr || object->uid != write.object.uid ? nullptr : &*object->memory;
}

}  // namespace

Carrier carrier_of(const Task& task) {
  if (task.group != nullptr && task.group->writable_object() != nullptr) {
    return task.group->object();
  }
  const Job* job = lineage_of(task).job();
  return job != nullptr && !job->is_service() ? Carrier{job} : Carrier{&task.pod};
}

const WorkloadMemory& memory_on(Carrier carrier) {
  return *std::visit([](const auto* object) { return &*object->memory; }, carrier);
}

const WorkloadMemory& MemoryWriter::due_on(Carrier carrier) const {
  const auto found =
      unconfirmed_.empty() ? unconfirmed_.end() : unconfirmed_.find(address_of(carrier).object.uid);
  return found == unconfirmed_.end() ? memory_on(carrier) : found->second.write.memory;
}

WorkloadMemory& MemoryWriter::edit(Carrier carrier) {
  SaveMemory write = address_of(carrier);
  write.memory = due_on(carrier);
  timers_.set(write.object.uid, context_.now);
  Unconfirmed& entry = unconfirmed_[write.object.uid];
  entry = {.write = std::move(write)};
  return entry.write.memory;
}

void MemoryWriter::stop() {
  started_ = false;
  unconfirmed_.clear();
  timers_ = {};
}

void MemoryWriter::advance() {
  while (const auto uid = timers_.take_due(context_.now)) {
    auto& [write, attempts] = unconfirmed_.at(*uid);
    if (const WorkloadMemory* shown = shown_for(context_.cache, write);
        shown == nullptr || *shown == write.memory) {
      unconfirmed_.erase(*uid);
      continue;
    }
    context_.actions.emplace_back(write);
    timers_.set(*uid,
                context_.now + back_off(kBeforeSavingAgain, attempts++, kLongestBetweenSaves));
  }
}

}  // namespace muster
