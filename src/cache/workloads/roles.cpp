#include "muster/cache/workloads/roles.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <numeric>

#include "muster/cache/workloads/group.hpp"
#include "muster/model/names.hpp"

namespace muster {
namespace {

/// What is nearer to the pod wins.
void fill_in(Marks& marks, const Marks& above) {
  const auto fill = [](auto& own, const auto& other) { own = own ? own : other; };
  for (const Label& label : above.labels) {
    if (find_label(marks.labels, label.key) == nullptr) {
      marks.labels.insert(std::ranges::upper_bound(marks.labels, label), label);
    }
  }
  marks.group_annotation =
      marks.group_annotation.empty() ? above.group_annotation : marks.group_annotation;
  fill(marks.gang, above.gang);
  fill(marks.min_member, above.min_member);
  fill(marks.time_limit, above.time_limit);
  marks.checkpointed_at = std::max(marks.checkpointed_at, above.checkpointed_at);
  if (above.topology) {
    Topology topology = *marks.topology;
    fill(topology.required, above.topology->required);
    fill(topology.preferred, above.topology->preferred);
    fill(topology.segment_size, above.topology->segment_size);
    marks.topology = Rare{std::move(topology)};
  }
}

Marks marks_above(const Lineage& lineage, const Role* role, Marks marks = {}) {
  for (const Family* family : lineage.families) {
    if (role != nullptr && family == lineage.body()) {
      fill_in(marks, *role->marks);
    }
    fill_in(marks, *family->job->marks);
  }
  return marks;
}

bool names_a_group(const Labels& labels, const Symbol& annotation) {
  static const Symbol key{names::kGroupLabel};
  return !label_value(labels, key).empty() || !annotation.empty();
}

bool says(const std::optional<Symbol>& text, std::string_view word) {
  return text && boost::iequals(text->view(), word);
}

bool is_gang(const Job& body, const Role& role, const Marks& marks) {
  return !role.has_group_label && !names_a_group(marks.labels, marks.group_annotation) &&
         body.kind != Kind::SparkApplication &&
         (marks.gang ? says(marks.gang, "true") : job_kind_of(body.kind)->is_gang);
}

std::int32_t left_of(const Family& body, const Role& role) {
  if (body.kind == Kind::Job) {
    return std::min(body.job->width_left(), role.size());
  }
  std::int64_t done = 0;
  for (const Family* child : body.children) {
    // A Job that has failed is made again, or else the JobSet ends.
    if (const Job& job = *child->job;
        body.kind == Kind::JobSet && job.role == role.name && job.controller.uid == body.job->uid) {
      done += job.complete  ? role.width
              : job.stopped ? 0
                            : std::max(role.width - job.width_left(), 0);
    }
  }
  return static_cast<std::int32_t>(std::max<std::int64_t>(role.size() - done, 0));
}

/// Takes what is beyond a minimum for the whole job off the largest roles that state none.
void trim(std::vector<RoleNow>& roles, std::int64_t total) {
  std::vector<RoleNow*> open;
  std::int64_t excess = -total;
  for (RoleNow& now : roles) {
    excess += now.in_gang && now.left > 0 ? now.minimum : 0;
    if (now.in_gang && now.left > 0 && !now.role->minimum) {
      open.push_back(&now);
    }
  }
  std::ranges::stable_sort(open, std::greater{}, &RoleNow::minimum);
  for (RoleNow* now : open) {
    const auto cut = static_cast<std::int32_t>(std::clamp<std::int64_t>(excess, 0, now->minimum));
    now->minimum -= cut;
    excess -= cut;
  }
}

}  // namespace

const Role* role_of(const Job& job, const Pod& pod) {
  const std::string_view key = job_kind_of(job.kind)->role_label;
  const auto label =
      std::ranges::find(*pod.labels, key, [](const Label& each) { return each.key.view(); });
  const auto found = std::ranges::find_if(job.roles, [&](const Role& role) {
    return role.name.empty() || (label != pod.labels->end() && label->value == role.name);
  });
  return found == job.roles.end() ? nullptr : &*found;
}

Inherited inherited_by(const Pod& pod, const Lineage& lineage) {
  static const Symbol queue{names::kQueue};
  static const Symbol leader_group{names::kLeaderGroup};
  const Job* top = lineage.job();
  if (top == nullptr) {
    return {};
  }
  const Family* body = lineage.body();
  const Role* role = body == nullptr ? nullptr : role_of(*body->job, pod);
  Inherited inherited{.queue = label_value(top->marks->labels, queue),
                      .marks = marks_above(lineage, role, {.topology = pod.topology}),
                      .controls = top->controls};
  if (top->is_part_of_another()) {
    inherited.controls = {.hold = top->controls.hold};  // no policy has checked the others
  }
  Marks& marks = inherited.marks;
  marks.topology = marks.topology == pod.topology ? Rare<Topology>{} : marks.topology;
  inherited.bad_gang =
      says(marks.gang, "true") || says(marks.gang, "false") ? std::nullopt : marks.gang;
  if (role != nullptr && !names_a_group(*pod.labels, pod.group_annotation) &&
      is_gang(*body->job, *role, marks)) {
    inherited.in_gang = true;
    inherited.role = role->name;
  }
  for (const Family* family : lineage.families) {
    if (const auto& deadline = family->job->deadline) {
      inherited.deadline = std::min(*deadline, inherited.deadline.value_or(*deadline));
    }
  }
  const bool names_its_job = lineage.families.size() == 1 &&
                             (top->kind == Kind::Deployment || top->uid == pod.controller.uid);
  if (!names_its_job || inherited != Inherited{}) {
    const bool by_group = top->kind == Kind::LeaderWorkerSet && inherited.in_gang;
    inherited.job =
        by_group
            ? Symbol{lineage.top()->key.str() + "-" + label_value(*pod.labels, leader_group).str()}
            : lineage.top()->key;
    inherited.uid = top->uid;
  }
  return inherited;
}

std::vector<RoleNow> roles_now(const Lineage& lineage, std::int32_t group_size) {
  const Family& body = *lineage.body();
  std::vector<RoleNow> roles;
  for (const Role& role : body.job->roles) {
    // During a rolling update, an old group still has its old size.
    const bool by_group = group_size > 0 && role.first_index > 0;
    const std::int32_t size = by_group ? group_size - 1 : role.size();
    const bool is_due = std::ranges::all_of(roles, [&](const RoleNow& earlier) {
      return std::ranges::count(role.after, earlier.role->name) == 0 ||
             left_of(body, *earlier.role) == 0;
    });
    const bool goes_on = is_due && !body.job->stopped && !lineage.job()->stopped;
    roles.push_back({.role = &role,
                     .left = !goes_on   ? 0
                             : by_group ? size
                                        : left_of(body, role),
                     .minimum = std::clamp(role.minimum.value_or(size), 0, size),
                     .in_gang = is_gang(*body.job, role, marks_above(lineage, &role))});
  }
  const std::optional<Symbol> stated = marks_above(lineage, nullptr).min_member;
  if (const std::int32_t total = stated ? parse_min_member(*stated) : body.job->minimum.value_or(0);
      total > 0) {
    trim(roles, total);
  }
  return roles;
}

}  // namespace muster
