#include "job_scene.hpp"

#include "muster/codec/snapshot.hpp"

namespace muster::testing {

std::string template_for(int gpu_count, const std::string& metadata) {
  return "{metadata: " + metadata +
         ", spec: {containers: [{name: main, resources: {limits: {nvidia.com/gpu: " +
         std::to_string(gpu_count) + "}}}]}}";
}

Job job_from(Kind kind, const std::string& name, const std::string& spec,
             const std::string& metadata) {
  const KindInfo& info = info_of(kind);
  Job job = std::get<Job>(codec::decode_snapshot("apiVersion: " + std::string{info.version} +
                                                 "\nkind: " + std::string{info.name} +
                                                 "\nmetadata: {" + metadata + " name: " + name +
                                                 ", uid: " + name + "}\nspec: " + spec + "\n")
                              .at(0));
  job.created = kStart;
  return job;
}

Job batch_job(const std::string& name, int pods, const std::string& metadata,
              const std::string& spec) {
  const std::string size = std::to_string(pods);
  return job_from(Kind::Job, name,
                  "{" + spec + " parallelism: " + size + ", completions: " + size +
                      ", template: " + template_for(1) + "}",
                  metadata);
}

void JobScene::submit(Job job) {
  wait(1s);
  const JobMutation mutation = core().mutation_of(job);
  job.created = now();
  job.ignores_disruption |= mutation.ignore_disruption && job.kind == Kind::Job;

  if (mutation.suspend) {
    job.suspended = *mutation.suspend;
    job.suspended_for = Symbol{job.suspended ? names::kSuspendedToWait : ""};
  }
  if (job.kind == Kind::Job) {
    controlled_.push_back(job.name.str());
  }
  add(job);
  run();
}

void JobScene::make_pod(const std::string& job_name, std::string_view role, const std::string& name,
                        const Labels& labels, const Job* child) {
  const Job top = job(job_name);
  const Job& owner = child == nullptr ? top : *child;
  Pod made = *std::ranges::find(top.roles, Symbol{role}, &Role::name)->pod;
  made.uid = made.name = name;
  made.created = now();
  made.ready = true;
  made.request = Rare{*made.request + added_at_admission};
  made.controller = {
      .kind = Symbol{info_of(owner.kind).name}, .name = owner.name, .uid = owner.uid};
  for (const Label& label : labels) {
    set_label(made, label.key.view(), label.value.view());
  }
  made.gated = core().mutation_of(made).add_gate;
  add(made);
}

std::vector<Pod> JobScene::pods_of(const std::string& name) const {
  std::vector<Pod> found = pods();
  std::erase_if(found, [&](const Pod& each) { return each.controller.name.view() != name; });
  return found;
}

bool JobScene::reconcile(const Job& controlled) {
  const std::string name = controlled.name.str();
  const std::vector<Pod> present = pods_of(name);
  const auto wanted = static_cast<std::size_t>(
      controlled.suspended || controlled.stopped ? 0 : controlled.width_left());
  for (std::size_t i = wanted; i < present.size(); ++i) {
    Pod going = present[i];
    going.deletion = now();
    add(going);
    remove(going.name);
  }
  for (std::size_t i = present.size(); i < wanted; ++i) {
    make_pod(name, "", name + "-" + std::to_string(100 + made_++));
  }
  return wanted != present.size();
}

void JobScene::run() {
  for (bool changed = true; changed;) {
    const std::vector<Pod> before = pods();
    finish_terminations();
    changed = false;
    for (const std::string& name : controlled_) {
      changed |= core().find_job(Symbol{name}) != nullptr && reconcile(job(name));
    }
    place_all();
    changed |= before != pods();
  }
}

void JobScene::run_for(Duration time) {
  const Duration step = std::max<Duration>(1s, time / 120);
  for (const Time until = now() + time; now() < until;) {
    wait(step);
    run();
  }
}

void JobScene::complete(const std::string& name) {
  Job done = job(name);
  done.succeeded = done.width();
  done.stopped = done.complete = true;
  for (const Pod& each : pods_of(name)) {
    end(each.name);
  }
  add(done);
  run();
}

void JobScene::hold(const std::string& name, std::string_view why) {
  Job held = job(name);
  held.controls.hold = Symbol{why};
  add(held);
  run();
}

JobView JobScene::view(const std::string& name) {
  JobTally tally;
  for (std::optional<std::size_t> cursor = 0; cursor;) {
    cursor = views::tally_jobs(core(), *cursor, tally, now());
  }
  const std::string kind{info_of(job(name).kind).name};
  return *tally.by_key.at(Symbol{"default/" + kind + "/" + name});
}

}  // namespace muster::testing
