"""Queues: quota is counted once, cannot be dodged, and shows in the Queue's status."""

from harness.objects import (
    GPU,
    GROUP,
    QUEUE,
    daemon,
    gpu_node,
    gpu_pod,
    namespace,
    node,
    pod,
    pod_group,
    queue,
    with_missing_volume,
)
from harness.system import eventually, wait_for


def test_binding_tasks_are_counted_once(lab):
    """Three binds are held open, so their group is still Inqueue while a second one asks."""
    lab.create(node("n", cpu="64"), queue("org", capability={"cpu": "5"}), queue("q", parent="org"))
    first = pod_group("a", {QUEUE: "q"}, minMember=4, minResources={"cpu": "4"})
    *placeable, last = (pod(f"a-{i}", labels={GROUP: "a"}) for i in range(4))
    lab.create(first, *placeable, with_missing_volume(last))
    lab.start("--group-timeout", "5m")
    lab.expect_held(3)
    eventually(lambda: lab.phase(first), "Scheduling")
    for name, admitted in (("b", 1), ("c", 0)):
        lab.create(pod_group(name, {QUEUE: "q"}, minMember=1, minResources={"cpu": "1"}))
        lab.create(pod(f"{name}-0", labels={GROUP: name}))
        lab.expect(f"{name}-", admitted, steady=1)
    lab.expect("a-", 0)


def test_quota_adds_up_across_a_daemonset(lab):
    lab.create(queue("q", capability={"cpu": "1"}), *(node(f"n{i}") for i in range(5)))
    lab.create(*(daemon(f"d{i}", f"n{i}", cpu="300m", labels={QUEUE: "q"}) for i in range(5)))
    lab.start()
    lab.expect("d", 3, steady=2)


def test_a_parent_caps_its_children_until_it_is_raised(lab):
    org = queue("org", capability={GPU: "6"})
    lab.create(gpu_node("n", 32), org, queue("a", parent="org"), queue("b", parent="org"))
    lab.create(*(gpu_pod(f"p-{q}{i}", labels={QUEUE: q}) for i in range(6) for q in "ab"))
    lab.start()
    placed = lab.expect("p-", 6, steady=2)
    lab.expect_reason(min(lab.pods.keys() - placed), "org", GPU)
    lab.patch(org, {"spec": {"capability": {GPU: "9"}}})
    lab.expect("p-", 9, steady=1)


def test_a_queue_cannot_be_dodged(lab):
    lab.create(node("n"), namespace("team", {QUEUE: "q"}))
    lab.create(queue("q", capability={"cpu": "1"}), queue("vip", namespaces=["default"]))
    lab.start()
    lab.create(pod("p0", namespace="team"), pod("p1", namespace="team"))
    lab.create(pod("p2", namespace="team", labels={QUEUE: "vip"}))
    lab.create(pod("p3", namespace="team", labels={QUEUE: "typo"}))
    lab.expect_reason("p2", "vip")
    lab.expect_reason("p3", "typo")
    lab.expect("p", 1, steady=1)


def test_kubectl_shows_a_queues_usage(lab):
    org, team = queue("org"), queue("team", parent="org", capability={GPU: 2})
    lab.create(gpu_node("n"), org, team)
    lab.create(*(gpu_pod(f"p{i}", cpu=None, labels={QUEUE: "team"}) for i in range(3)))
    lab.start()
    lab.expect("p", 2)
    used = {GPU: "2", "pods": "2"}
    eventually(lambda: lab.status(org).get("used"), used)
    eventually(lambda: [lab.status(team).get(f) for f in ("allocated", "waitingPods")], [used, 1])
    header, row = lab.kubectl("get", "queue", "team").splitlines()
    assert header.split() == ["NAME", "PARENT", "VALID", "USED", "WAITING", "AGE", "MESSAGE"]
    assert row.split()[:3] == ["team", "org", "true"]
    assert f"{GPU}=2" in row
    assert row.split()[-2] == "1"

    for i in range(3):
        lab.delete(f"p{i}")
    eventually(lambda: [lab.status(q).get("used") or {} for q in (org, team)], [{}, {}])


def test_a_broken_queue_says_why_and_stops_only_its_subtree(lab):
    bad, child = queue("bad", capability={"cpu": "lots"}), queue("child", parent="bad")
    lab.create(node("n"), bad, child, queue("good"))
    lab.create(pod("stopped", labels={QUEUE: "child"}), pod("free", labels={QUEUE: "good"}))
    lab.start()
    lab.expect("free", 1)
    lab.expect_reason("stopped", "child")
    eventually(lambda: [lab.status(q).get("valid") for q in (bad, child)], [False, False])
    assert "cpu" in lab.status(bad)["message"]

    lab.patch(bad, {"spec": {"capability": {"cpu": "1"}}})
    lab.expect("stopped", 1)
    assert wait_for(lambda: lab.status(bad)["valid"])
    assert not lab.status(bad).get("message")


def test_other_spellings_are_understood_and_odd_limits_are_warned_of(lab):
    spelt = queue("spelt", capability={"requests.cpu": "1", "count/pods": "5"}, maxPriority=10)
    odd = queue("odd", capability={"gpu": "1"})
    lab.create(gpu_node("n"), spelt, odd, pod("runs", "3", labels={QUEUE: "spelt"}, nodeName="n"))
    lab.create(pod("high", labels={QUEUE: "spelt"}, priorityClassName="high"))
    lab.start()
    lab.expect_reason("high", "above the maxPriority 10")
    eventually(lambda: lab.status(spelt).get("excess"), {"cpu": "2"})
    eventually(lambda: "no node has the resource gpu" in lab.kubectl("get", "mq", "odd"), True)
