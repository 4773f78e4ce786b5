"""The chart's ValidatingAdmissionPolicy, as the API server enforces it."""

import pytest
from harness.objects import (
    APP,
    EXCLUSIVE,
    GROUP,
    QUEUE,
    job,
    namespace,
    open_crd,
    pod,
    pod_group,
    priority_class,
    volcano_group,
)
from harness.release import NAMESPACE, render
from harness.system import eventually


def served(name, **options):
    return pod(name, namespace="team", schedulerName="muster", **options)


def in_team(group):
    group["metadata"]["namespace"] = "team"
    return group


LABELLED = served("labelled", labels=dict.fromkeys([QUEUE, GROUP, EXCLUSIVE, APP], "app"))
PLAIN = served("plain")
POD_GROUP = in_team(pod_group("g", {QUEUE: "q"}, minMember=1))
VOLCANO_GROUP = in_team(volcano_group("g", queue="q"))


@pytest.fixture(scope="module")
def api(planes):
    plane = planes.start()
    plane.install_crds()
    plane.create(open_crd("scheduling.volcano.sh", "v1beta1", "PodGroup", "Namespaced"))
    plane.create(namespace("team", {QUEUE: "q"}), namespace(NAMESPACE, {QUEUE: "q"}))
    plane.patch(namespace("kube-system"), {"metadata": {"labels": {QUEUE: "q"}}})
    apis = ["scheduling.x-k8s.io", "scheduling.volcano.sh"]
    documents = render({"extraSchedulerNames": ["volcano"], "muster": {"podGroupApis": apis}})
    plane.create(*(d for d in documents if d["kind"].startswith("ValidatingAdmissionPolicy")))
    eventually(lambda: plane.try_create(pod("p", namespace="team"))[0], 422)
    plane.create(LABELLED, PLAIN, POD_GROUP, VOLCANO_GROUP)
    yield plane
    planes.end(plane)


def refusal(answer):
    status, reply = answer
    return reply["message"] if status >= 300 else ""


def try_patch(api, obj, change):
    return refusal(api.request("PATCH", f"{api.path(obj)}?dryRun=All", change))


def test_a_pod_in_a_queue_needs_a_served_scheduler_and_no_node(api):
    assert "must be muster or volcano" in refusal(api.try_create(pod("p", namespace="team")))
    assert "spec.nodeName" in refusal(api.try_create(served("p", nodeName="n")))
    for name in ("muster", "volcano"):
        assert not refusal(api.try_create(pod("p", namespace="team", schedulerName=name)))


def test_other_namespaces_are_free(api):
    for name in ("default", "kube-system", NAMESPACE):
        assert not refusal(api.try_create(pod("p", namespace=name, nodeName="n")))


def test_a_kubelet_may_create_its_mirror_pods(api):
    kubelet = ["--as=system:node:n", "--as-group=system:nodes", "--as-group=system:masters"]
    command = ["-n", "team", "run", "p", "--image=pause", "--dry-run=server"]
    assert "created" in api.kubectl(*kubelet, *command)
    with pytest.raises(RuntimeError, match="has a queue"):
        api.kubectl(*command)


def test_the_labels_that_set_queue_group_and_exclusivity_are_frozen(api):
    for label in (QUEUE, GROUP, EXCLUSIVE, APP):
        for target, value in ((LABELLED, "other"), (LABELLED, None), (PLAIN, "added")):
            assert label in try_patch(api, target, {"metadata": {"labels": {label: value}}})


def test_a_group_name_may_be_added_but_not_changed(api):
    joining = {"metadata": {"annotations": {"scheduling.k8s.io/group-name": "g"}}}
    api.create(
        member := served("member", annotations={"scheduling.k8s.io/group-name": "other"}),
        bound := served("bound"),
    )
    api.call(
        "POST",
        f"{api.path(bound)}/binding",
        {"metadata": {"name": "bound"}, "target": {"name": "n"}},
    )
    assert not try_patch(api, PLAIN, joining)
    assert "group-name" in try_patch(api, member, joining)
    assert not try_patch(api, bound, joining), (
        "as for Volcano's controller, which may update queues"
    )
    api.kubectl("-n", "team", "create", "role", "edit-pods", "--verb=get,patch", "--resource=pods")
    api.kubectl("-n", "team", "create", "rolebinding", "user", "--role=edit-pods", "--user=user")
    with pytest.raises(RuntimeError, match="group-name may not change"):
        api.kubectl(
            "-n", "team", "--as=user", "annotate", "pod", "bound", "scheduling.k8s.io/group-name=g"
        )


def test_a_pod_groups_queue_is_frozen(api):
    assert QUEUE in try_patch(api, POD_GROUP, {"metadata": {"labels": {QUEUE: "other"}}})
    assert "spec.queue" in try_patch(api, VOLCANO_GROUP, {"spec": {"queue": "other"}})


def test_other_changes_pass(api):
    metadata = {"labels": {"team": "blue"}, "annotations": {"note": "x"}}
    for target in (LABELLED, PLAIN, POD_GROUP, VOLCANO_GROUP):
        assert not try_patch(api, target, {"metadata": metadata})
    assert not try_patch(api, POD_GROUP, {"spec": {"minMember": 2}})


def test_the_charts_priority_class_is_for_its_own_pods(api):
    api.create(priority_class("muster", 1_000_000_000))
    eventually(
        lambda: api.try_create(pod("p", namespace=NAMESPACE, priorityClassName="muster"))[0], 201
    )
    assert "only for Muster's own pods" in refusal(
        api.try_create(pod("p", priorityClassName="muster"))
    )


@pytest.mark.parametrize("name", ["system-cluster-critical", "system-node-critical"])
def test_a_pod_with_a_queue_may_not_name_a_system_class(api, name):
    def refused(**options):
        critical = pod("p", schedulerName="muster", priorityClassName=name, **options)
        message = refusal(api.try_create(critical))
        assert not message or f"may not use the PriorityClass {name}" in message
        return bool(message)

    eventually(lambda: refused(namespace="team"), True)
    assert refused(labels={QUEUE: "q"})
    assert not refused()
    for exempt in ("kube-system", NAMESPACE):
        assert not refused(namespace=exempt, labels={QUEUE: "q"})

    daemon = served("daemon", priorityClassName=name)
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "1"}
    daemon["metadata"]["ownerReferences"] = [{**owner, "controller": True}]
    assert name in refusal(api.try_create(daemon))

    kubelet = ["--as=system:node:n", "--as-group=system:nodes", "--as-group=system:masters"]
    spec = f'--overrides={{"spec": {{"priorityClassName": "{name}"}}}}'
    command = ["-n", "team", "run", "p", "--image=pause", "--dry-run=server", spec]
    assert "created" in api.kubectl(*kubelet, *command)


def test_a_system_critical_pod_cannot_join_a_queue_later(api):
    api.create(
        agents := namespace("agents"),
        agent := pod("agent", namespace="agents", priorityClassName="system-node-critical"),
    )
    joining = {"metadata": {"labels": {QUEUE: "q"}}}
    eventually(lambda: "system-node-critical" in try_patch(api, agent, joining), True)
    by_status = api.request("PATCH", f"{api.path(agent)}/status?dryRun=All", joining)
    assert "system-node-critical" in refusal(by_status)

    api.patch(agents, joining)
    eventually(lambda: api.try_create(pod("p", namespace="agents"))[0], 422)
    assert not try_patch(api, agent, {"metadata": {"annotations": {"note": "x"}}})


def test_only_those_who_may_update_queues_change_a_time_limit(api):
    api.create(limited := pod("limited", annotations={"muster.scheduler/time-limit": "1h"}))
    api.kubectl("create", "role", "patcher", "--verb=get,patch", "--resource=pods")
    api.kubectl("create", "rolebinding", "patcher", "--role=patcher", "--user=researcher")
    annotate = ("annotate", "--overwrite", "--as=researcher", "pod", "limited")
    api.kubectl(*annotate, "note=harmless")
    for change in ("muster.scheduler/time-limit=9h", "muster.scheduler/time-limit-"):
        with pytest.raises(Exception, match="may update Queues"):
            api.kubectl(*annotate, change)
    raised = {"metadata": {"annotations": {"muster.scheduler/time-limit": "9h"}}}
    assert try_patch(api, limited, raised) == ""


@pytest.mark.parametrize("key", ["muster.scheduler/memory", "muster.scheduler/started-in"])
def test_a_team_cannot_write_what_the_next_leader_believes(api, key):
    name = key.split("/")[1]
    model = pod(name, annotations={key: "copied"})
    api.create(model, job(name, 1, model), pod_group(name, minMember=1))
    resources = "--resource=pods,jobs,podgroups.scheduling.x-k8s.io"
    api.kubectl("create", "role", name, "--verb=get,patch", resources)
    api.kubectl("create", "rolebinding", name, f"--role={name}", "--user=member")
    for kind in ("pod", "job", "podgroups.scheduling.x-k8s.io"):
        annotate = ("annotate", "--overwrite", kind, name)
        with pytest.raises(Exception, match="only Muster"):
            api.kubectl(*annotate, "--as=member", f"{key}=forged")
        api.kubectl(*annotate, f"{key}=mended")
        api.kubectl(*annotate, "--as=member", "note=harmless")
        api.kubectl(*annotate, "--as=member", f"{key}-")
