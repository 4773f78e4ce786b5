"""A world as Kubernetes objects."""

from datetime import UTC, datetime, timedelta

from harness import devices as dra
from world import GPU, MODEL, Queue

TIME_ZERO = datetime(2026, 1, 1, tzinfo=UTC)


def quantities(amounts):
    return {name: f"{n}Gi" if name == "memory" else str(n) for name, n in amounts.items()}


def node_object(node):
    taints = {"node.kubernetes.io/unreachable": ""} if node.down == "dead" else {}
    taints |= {"sla": node.sla} if node.sla else {}
    size = {name: n for name, n in (node.size | {GPU: node.gpus - node.sliced}).items() if n}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": node.name, "labels": {MODEL: node.model, "rack": node.rack}},
        "spec": {
            "unschedulable": node.down == "cordoned",
            "taints": [{"key": k, "value": v, "effect": "NoSchedule"} for k, v in taints.items()],
        },
        "status": {
            "allocatable": {**quantities(size), "pods": "110"},
            "declaredFeatures": ["RestartAllContainersOnContainerExits"] * node.declares,
        },
    }


def _holder(node, device_class, **result):
    """A pod that stays, with an allocated claim for a part of the node's spoilt GPU."""
    name = f"on-{node.name}"
    claim = dra.claim(name, dra.exactly(1, device_class))
    claim["metadata"]["namespace"] = "old"
    results = [{"request": "r0", "driver": dra.GPUS, "pool": node.name, **result}]
    claim["status"] = {
        "allocation": {"devices": {"results": results}},
        "reservedFor": [{"resource": "pods", "name": name, "uid": name}],
    }
    claims = [{"name": "part", "resourceClaimName": name}]
    return [claim, _staying(name, node.name, {}, containers=[{}], resourceClaims=claims)]


def _slice(node):
    """The spoilt GPU comes first, where a search would take it."""
    kinds = {"split": "divisible", "shared": "shareable"}
    gpus = {"spoilt": kinds.get(node.spoilt, node.devices)} if node.spoilt else {}
    gpus |= {f"gpu-{i}": node.devices for i in range(node.sliced)}
    made = dra.resource_slice(node.name, devices := [])
    for name, kind in gpus.items():
        whole = dra.device(name, type="gpu")
        if kind == "divisible":
            counters, parts = dra.divisible(name)
            made["spec"].setdefault("sharedCounters", []).append(counters)
            devices += parts[:2]
        else:
            devices.append(dra.shared(whole) if kind == "shareable" else whole)
    if node.spoilt == "tainted":
        devices[0]["taints"] = [{"key": "faulty", "effect": "NoSchedule"}]
    elif node.spoilt == "ruled":
        yield dra.taint_rule(node.name, "faulty", pool=node.name, device="spoilt")
    elif node.spoilt == "split":
        yield from _holder(node, dra.MIG, device="spoilt-1g-0")
    elif node.spoilt == "shared":
        share = {"shareID": "one", "consumedCapacity": {"memory": "20Gi"}}
        yield from _holder(node, dra.GPUS, device="spoilt", **share)
    yield made


def queue_object(queue, leftovers):
    spec = {
        "namespaces": ["*"],
        "parent": queue.parent,
        "reclaimable": queue.reclaimable,
        "minRunTime": f"{queue.min_run}s",
        "weight": queue.weight,
        "perUser": {"capability": quantities(queue.per_user)},
        "state": queue.state,
    }
    for limit in ("capability", "deserved", "guarantee"):
        spec[limit] = quantities(getattr(queue, limit))
    return {
        "apiVersion": "muster.scheduler/v1alpha1",
        "kind": "Queue",
        "metadata": {"name": queue.name},
        "spec": spec,
        "status": {"queuesInUse": [pod.queue for pod in leftovers if pod.home == queue.name]},
    }


def _staying(name, node, labels, **spec):
    metadata = {"name": name, "uid": name, "namespace": "old", "labels": labels | {"kept": "yes"}}
    return {
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"nodeName": node, "priority": 2**31 - 1, **spec},
        "status": {"phase": "Running"},
    }


def _leftover(index, pod):
    labels = {"muster.scheduler/queue": pod.queue}
    containers = [{"resources": {"requests": {GPU: "1"}}}]
    return _staying(f"left-{index}", pod.node, labels, containers=containers)


def _stuck_gang(index, gang, dead):
    name, size = f"stuck-{index}", len(gang.nodes)
    container = {"resources": {"requests": {GPU: str(gang.gpus)}}}
    container["restartPolicyRules"] = [{"action": "RestartAllContainers"}] * gang.needs_feature
    spec = {"containers": [container]}
    if gang.tolerates:
        operator, number = gang.tolerates
        spec["tolerations"] = [{"key": "sla", "operator": operator, "value": str(number)}]
    if gang.native:
        spec["schedulingGroup"] = {"podGroupName": name}
        yield {
            "apiVersion": "scheduling.k8s.io/v1alpha2",
            "kind": "PodGroup",
            "metadata": {"name": name},
            "spec": {"schedulingPolicy": {"gang": {"minCount": size}}},
        }
    owner = {"kind": "Job", "name": name, "uid": name, "controller": True}
    pulling = [{"state": {"waiting": {"reason": "ImagePullBackOff"}}}]
    yield {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": name,
            "uid": name,
            "labels": {"muster.scheduler/queue": gang.queue},
            "annotations": {} if gang.native else {"muster.scheduler/gang": "true"},
        },
        "spec": {"parallelism": size, "completions": size, "template": {"spec": spec}},
    }
    for i, node in enumerate(gang.nodes):
        yield {
            "kind": "Pod",
            "metadata": {"name": f"{name}-{i}", "ownerReferences": [owner]},
            "spec": {"nodeName": node, **spec},
            "status": {"phase": "Running"} if i or node in dead else {"containerStatuses": pulling},
        }


def _date(seconds):
    return (TIME_ZERO + timedelta(seconds=seconds)).isoformat()


def _reservation(window):
    spec = {"start": _date(window.start), "end": _date(window.end), "evict": window.evict}
    spec["nodeSelector"] = {"rack": window.rack} if window.rack else {}
    spec["queues"] = [window.queue] if window.queue else []
    return {
        "apiVersion": "muster.scheduler/v1alpha1",
        "kind": "Reservation",
        "metadata": {"name": window.name, "creationTimestamp": _date(0)},
        "spec": spec | ({"nodes": window.count} if window.count else {}),
    }


def _stopped_job(index, job, gpus):
    name = f"stopped-{index}"
    spec = {"containers": [{"resources": {"requests": {GPU: str(gpus)}}}], "priority": 10**9}
    metadata = {"name": name, "uid": name, "namespace": name}
    if job.why == "held":
        metadata["annotations"] = {"muster.scheduler/hold": "admin"}
    else:
        metadata["labels"] = {"muster.scheduler/queue": name}
        yield queue_object(Queue(name, reclaimable=False, state="Draining"), [])
    yield {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {"template": {"spec": spec}},
    }
    owner = {"kind": "Job", "name": name, "uid": name, "controller": True}
    yield {
        "kind": "Pod",
        "metadata": {"name": name, "namespace": name, "ownerReferences": [owner]},
        "spec": {"nodeName": job.node, **spec},
        "status": {"phase": "Running"},
    }


BUDGET = {
    "apiVersion": "policy/v1",
    "kind": "PodDisruptionBudget",
    "metadata": {"name": "kept", "namespace": "old"},
    "spec": {"selector": {"matchLabels": {"kept": "yes"}}},
}


def objects_of(world):
    items = [*map(node_object, world.nodes), BUDGET]
    items += [queue_object(queue, world.leftovers) for queue in world.queues]
    if sliced := [node for node in world.nodes if node.sliced]:
        items += dra.device_classes(extendedResourceName=GPU)
        items += [item for node in sliced for item in _slice(node)]
    items += [_leftover(*each) for each in enumerate(world.leftovers)]
    dead = {node.name for node in world.nodes if node.down == "dead"}
    items += [item for each in enumerate(world.stuck) for item in _stuck_gang(*each, dead)]
    items += map(_reservation, world.windows)
    gpus = {node.name: node.gpus for node in world.nodes}
    for index, job in enumerate(world.stopped):
        items += _stopped_job(index, job, gpus[job.node])
    return items
