#include "scene.hpp"

#include <ranges>
#include <stdexcept>

#include "muster/model/overloaded.hpp"
#include "muster/sim/in_memory.hpp"

namespace muster::testing {
namespace {

std::pair<Kind, std::string> key_of(const Object& object) {
  return std::visit(
      Overloaded{[](const Pod& pod) { return std::pair{Kind::Pod, pod.name}; },
                 [](const auto& value) { return std::pair{kind_of(value), value.name.str()}; }},
      object);
}

template <typename View>
View named(const Page<View>& page, std::string_view name) {
  for (const View& view : page.items) {
    if (view.name.view() == name) {
      return view;
    }
  }
  throw std::out_of_range{"no view of " + std::string{name}};
}

}  // namespace

Scene::~Scene() { CHECK(audit() == Names{}); }

Core& Scene::core() {
  if (!core_) {
    restart();
  }
  return *core_;
}

void Scene::restart() {
  core_ = std::make_unique<Core>(settings);
  std::vector<Event> events;
  events.reserve(pods_.size() + others_.size());
  for (const auto& [name, pod] : pods_) {
    events.emplace_back(Object{pod});
  }
  for (const auto& [key, object] : others_) {
    events.emplace_back(object);
  }
  for (const Kind kind : served) {
    core_->end_list(kind, now_);
  }
  core_->apply(std::move(events), now_);
  core_->set_synced(now_);
  settle();
}

void Scene::put(const Object& object) {
  if (const auto* pod = std::get_if<Pod>(&object)) {
    pods_[pod->name] = *pod;
  } else {
    others_[key_of(object)] = object;
  }
  if (core_) {
    core_->apply({object}, now_);
  }
}

void Scene::put(const std::vector<Pod>& pods) {
  for (const Pod& pod : pods) {
    put(pod);
  }
}

void Scene::remove(const std::string& pod) {
  Core& live = core();
  pods_.erase(pod);
  live.apply({Removal{.uid = pod}}, now_);
  settle();
}

void Scene::remove(Kind kind, const std::string& name) {
  Core& live = core();
  others_.erase({kind, name});
  live.apply({Removal{.kind = kind, .ns = Symbol{"default"}, .name = name, .uid = name}}, now_);
  settle();
}

void Scene::end(const std::string& pod, PodPhase phase) {
  core();
  pods_.at(pod).phase = phase;
  add(pods_.at(pod));
}

void Scene::finish_terminations() {
  for (const auto& [name, pod] : std::map{pods_}) {
    if (pod.deletion) {
      remove(name);
    }
  }
}

void Scene::settle() {
  for (int turns = 0; core_; ++turns) {
    if (turns > 10'000) {
      throw std::runtime_error{"the core never becomes idle"};
    }
    const std::vector<Action> due = core_->take_actions();
    for (const Action& action : due) {
      actions.push_back(action);
      perform(action);
    }
    if (core_->next_due() <= now_) {
      core_->advance(now_);
    } else if (due.empty()) {
      return;
    }
  }
}

void Scene::wait(Duration time) {
  const Time until = now_ + time;
  do {
    now_ = std::clamp(core().next_due(), now_, until);
    settle();
  } while (now_ < until);
}

void Scene::perform(const Action& action) {
  if (const auto* answer = std::get_if<AnswerBind>(&action)) {
    CHECK(answers.emplace(answer->call, answer->error).second);
  } else if (const auto* binding = std::get_if<BindPod>(&action)) {
    bind_pod(*binding);
  } else if (const auto* eviction = std::get_if<EvictPod>(&action)) {
    evict_pod(*eviction);
  } else if (const auto* read = std::get_if<ReadPod>(&action)) {
    const bool found = pods_.contains(read->pod.name);
    const ReadResult result = found ? ReadResult::Found : ReadResult::Gone;
    core_->pod_read(read->pod.uid, writes_fail ? ReadResult::Failed : result,
                    found ? pod(read->pod.name).node : Symbol{}, now_);
  } else if (const auto* owner = std::get_if<ReadOwner>(&action)) {
    if (!writes_fail) {
      core_->owner_is_absent(*owner, now_);
    }
  } else if (!writes_fail) {
    patch(action);
    change_job(action);
    change_order(action);
  }
}

void Scene::change_order(const Action& action) {
  if (const auto* made = std::get_if<CreateOrderPart>(&action)) {
    CHECK(!others_.contains({made->kind, made->name.str()}));
    put(OrderPart{.kind = made->kind,
                  .ns = made->owner.ns,
                  .name = made->name,
                  .uid = std::to_string(actions.size()),
                  .order = made->order,
                  .created = now_});
  } else if (const auto* gone = std::get_if<DeleteOrderPart>(&action)) {
    others_.erase({gone->kind, gone->part.name});
    core_->apply({Removal{.kind = gone->kind, .ns = gone->part.ns, .name = gone->part.name}}, now_);
  }
}

std::vector<OrderPart> Scene::order_parts(Kind kind) const {
  std::vector<OrderPart> parts;
  for (const auto& [key, object] : others_) {
    if (key.first == kind) {
      parts.push_back(std::get<OrderPart>(object));
    }
  }
  return parts;
}

void Scene::bind_pod(const BindPod& binding) {
  const auto planned = binding_results.find(binding.pod.name);
  if (planned == binding_results.end()) {
    core_->binding_finished(binding.pod.uid, BindingResult::Bound, "", now_);
    Pod bound = pod(binding.pod.name);
    bound.node = binding.node;
    bound.bound_at = now_;
    bound.started_with = binding.started_with;
    bound.started_in = binding.started_in;
    bound.scale_down_marks.add(binding.marks);
    put(bound);
  } else if (planned->second) {
    core_->binding_finished(binding.pod.uid, *planned->second, "trouble", now_);
  }
}

void Scene::evict_pod(const EvictPod& eviction) {
  const auto& results = eviction.dry_run ? dry_run_results : eviction_results;
  const auto planned = results.find(eviction.pod.name);
  const EvictionResult result =
      planned == results.end() ? EvictionResult::Accepted : planned->second;
  core_->eviction_finished(eviction, result, "trouble", now_);
  if (result == EvictionResult::Accepted && !eviction.dry_run) {
    evicted.push_back(eviction.pod.name);
    std::ranges::sort(evicted);
    Pod victim = pod(eviction.pod.name);
    victim.deletion = now_ + victim.grace_period;
    victim.disrupted = true;
    put(victim);
  }
}

void Scene::patch(const Action& action) {
  const auto change = [&](const PodRef& ref, auto field, const auto& value) {
    if (pods_.contains(ref.name)) {
      pods_.at(ref.name).*field = value;
      put(pod(ref.name));
    }
  };
  if (const auto* wake = std::get_if<WakePod>(&action); wake != nullptr && !wake->node.empty()) {
    change(wake->pod, &Pod::nominated_node, wake->node);
  } else if (const auto* clear = std::get_if<ClearNomination>(&action)) {
    change(clear->pod, &Pod::nominated_node, Symbol{});
  } else if (const auto* gate = std::get_if<OpenGate>(&action)) {
    change(gate->pod, &Pod::gated, false);
  } else if (const auto* mark = std::get_if<MarkFailedLaunch>(&action)) {
    change(mark->pod, &Pod::failed_launch, mark->failed);
  } else if (const auto* record = std::get_if<RecordStart>(&action)) {
    change(record->pod, &Pod::started_in, record->queue);
    ScaleDownMarks marks = pods_.contains(record->pod.name) ? pod(record->pod.name).scale_down_marks
                                                            : ScaleDownMarks{};
    marks.add(record->marks);
    change(record->pod, &Pod::scale_down_marks, marks);
  } else if (const auto* untrack = std::get_if<UntrackPod>(&action)) {
    change(untrack->pod, &Pod::untracked, untrack->untracked);
  } else if (const auto* fail = std::get_if<FailPod>(&action)) {
    change(fail->pod, &Pod::phase, PodPhase::Failed);
  } else if (const auto* save = std::get_if<SaveMemory>(&action)) {
    const auto put_saved = [&](auto object) {
      object.memory = Rare{save->memory};
      put(object);
    };
    if (save->kind == Kind::Pod) {
      change(save->object, &Pod::memory, Rare{save->memory});
    } else if (job_kind_of(save->kind) != nullptr) {
      put_saved(*core_->find_job(Symbol{save->object.uid}));
    } else {
      put_saved(
          *core_->find_pod_group(api_of(save->kind), save->object.ns, Symbol{save->object.name}));
    }
  } else if (const auto* phase = std::get_if<WriteGroupStatus>(&action)) {
    PodGroup object = *core_->find_pod_group(phase->api, phase->ns, phase->name);
    object.status = phase->status;
    put(object);
  } else if (const auto* usage = std::get_if<WriteQueueStatus>(&action)) {
    Queue object = *core_->find_queue(usage->name);
    object.status = usage->status;
    put(object);
  } else if (const auto* kept = std::get_if<WriteReservationStatus>(&action)) {
    NodeReservation object = *core_->find_reservation(kept->name);
    object.status = kept->status;
    put(object);
  }
}

void Scene::change_job(const Action& action) {
  if (const auto* change = std::get_if<ChangeJob>(&action)) {
    put(sim::changed(*core_->find_job(Symbol{change->job.uid}), *change));
  } else if (const auto* trial = std::get_if<TryPod>(&action)) {
    const Job& job = *core_->find_job(Symbol{trial->job.uid});
    Pod tried = *std::ranges::find(job.roles, trial->role, &Role::name)->pod;
    tried.request = Rare{*tried.request + added_at_admission};
    core_->pod_tried(*trial, tried, now_);
  }
}

std::vector<Pod> Scene::pods() const {
  const auto all = std::views::values(pods_);
  return {all.begin(), all.end()};
}

Names Scene::all_nodes() const {
  Names names;
  for (const auto& [key, object] : others_) {
    if (key.first == Kind::Node) {
      names.push_back(key.second);
    }
  }
  return names;
}

Names Scene::filter(const Pod& pod, Names nodes, Mode mode) {
  nodes = nodes.empty() ? all_nodes() : nodes;
  const std::vector<std::string_view> offered{nodes.begin(), nodes.end()};
  const FilterAnswer answer = core().filter(pod, offered, mode, now_);
  last_reason = answer.reasons.empty() ? answer.error : answer.reasons.front();
  settle();
  Names passed;
  for (const std::size_t position : answer.passed) {
    passed.push_back(nodes.at(position));
  }
  return passed;
}

Scores Scene::prioritize(const Pod& pod, const Names& nodes) {
  const std::vector<std::string_view> offered{nodes.begin(), nodes.end()};
  return core().prioritize(pod, offered, Mode::Real, now_);
}

CallId Scene::bind(const std::string& name, const std::string& node) {
  core().bind(++last_call_, {.pod = ref_of(pod(name)), .node = node}, Mode::Real, now_);
  settle();
  return last_call_;
}

std::string Scene::place(const std::string& name) {
  const Names passed = filter(name);
  if (passed.empty()) {
    return "";
  }
  bind(name, passed.front());
  return passed.front();
}

void Scene::place_all() {
  core();
  for (const auto& [name, before] : std::map{pods_}) {
    if (const Pod now = pod(name);
        now.node.empty() && !now.gated && explain(name).state != "Binding") {
      place(name);
    }
  }
}

Victims Scene::preempt(const std::string& name, const Names& nodes, Mode mode) {
  std::vector<Victims> offered;
  for (const std::string& node : nodes.empty() ? all_nodes() : nodes) {
    offered.push_back({.node = node});
  }
  const PreemptAnswer answer = core().preempt(pod(name), offered, mode, now_);
  last_reason = answer.veto;
  settle();
  CHECK(answer.nodes.size() <= 1);
  CHECK(answer.nodes.empty() != answer.veto.empty());
  return answer.nodes.empty() ? Victims{} : answer.nodes.front();
}

Names Scene::placed(std::string_view prefix) const {
  Names names;
  for (const auto& [name, pod] : pods_) {
    if (name.starts_with(prefix) && !pod.node.empty() && !pod.deletion) {
      names.push_back(name);
    }
  }
  return names;
}

PodView Scene::explain(const std::string& name) {
  return views::explain(core(), pod(name).ns.view(), name, now_).value();
}

std::string Scene::why(const std::string& name) {
  const std::optional<WaitView> wait = explain(name).wait;
  return wait ? describe(wait->refusal) : "";
}

std::string Scene::why_nobody(const std::string& name) {
  return describe_in_full(explain(name).eviction_plan.value().why_nobody.value());
}

GroupView Scene::group(std::string_view name) {
  return named(views::read_groups(core(), 0, now_), name);
}

QueueView Scene::queue(std::string_view name) {
  return named(views::read_queues(core(), 0, now_), name);
}

NodeView Scene::node(std::string_view name) {
  return named(views::read_nodes(core(), 0, now_), name);
}

std::vector<std::string> Scene::audit() {
  Names differences;
  for (std::optional<std::size_t> cursor = 0; cursor && core_;) {
    const Page<std::string> page = core_->audit(*cursor);
    differences.insert(differences.end(), page.items.begin(), page.items.end());
    cursor = page.next;
  }
  return differences;
}

Names Scene::woken() const {
  Names names;
  for (const WakePod& wake : seen<WakePod>()) {
    names.push_back(wake.pod.name);
  }
  return names;
}

std::string Scene::events_of(const std::string& pod) const {
  std::string text;
  for (const RecordEvent& event : seen<RecordEvent>()) {
    text += event.pod.name == pod ? event.reason + ": " + event.message + "\n" : "";
  }
  return text;
}

}  // namespace muster::testing
