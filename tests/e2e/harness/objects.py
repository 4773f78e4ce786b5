"""Builders of Kubernetes objects."""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]

GPU = "nvidia.com/gpu"
GROUP = "scheduling.x-k8s.io/pod-group"
QUEUE = "muster.scheduler/queue"
APP = "muster.scheduler/app"
EXCLUSIVE = "muster.scheduler/exclusive"
GATE = [{"name": "muster.scheduler/admission"}]

PRIORITIES = {"low": 1, "mid": 50, "high": 100}
LOW: Json = {"priorityClassName": "low"}
MID: Json = {"priorityClassName": "mid"}
HIGH: Json = {"priorityClassName": "high"}


def node(
    name: str,
    cpu: str = "8",
    memory: str = "32Gi",
    labels: Json | None = None,
    extra: Json | None = None,
    taints: list[Json] | None = None,
) -> Json:
    size = {"cpu": cpu, "memory": memory, "pods": "110", **(extra or {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": {"taints": taints or []},
        "status": {
            "capacity": size,
            "allocatable": size,
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    }


def gpu_node(name: str, gpus: int = 8, **options: Any) -> Json:
    return node(name, cpu="64", memory="256Gi", extra={GPU: str(gpus)}, **options)


def pod(
    name: str,
    cpu: str | None = "1",
    memory: str | None = None,
    namespace: str = "default",
    labels: Json | None = None,
    annotations: Json | None = None,
    extra: Json | None = None,
    **spec: Any,
) -> Json:
    requests = {k: v for k, v in {"cpu": cpu, "memory": memory}.items() if v} | (extra or {})
    resources = {"requests": requests, "limits": extra or {}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": labels or {},
            "annotations": annotations or {},
        },
        "spec": {
            "containers": [{"name": "main", "image": "pause", "resources": resources}],
            **spec,
        },
    }


def gpu_pod(name: str, gpus: int = 1, **options: Any) -> Json:
    return pod(name, extra={GPU: str(gpus)}, **options)


def gang(
    name: str, size: int, gpus: int = 1, labels: Json | None = None, **options: Any
) -> list[Json]:
    """The pods NAME-0... of a group that needs no PodGroup object."""
    return [
        gpu_pod(
            f"{name}-{i}",
            gpus,
            labels={GROUP: name, **(labels or {})},
            annotations={"muster.scheduler/min-member": str(size)},
            **options,
        )
        for i in range(size)
    ]


def annotated(pods: list[Json], **annotations: str) -> list[Json]:
    """`time_limit="1h"` stands for the annotation muster.scheduler/time-limit."""
    added = {f"muster.scheduler/{k.replace('_', '-')}": v for k, v in annotations.items()}
    for each in pods:
        each["metadata"]["annotations"] = each["metadata"]["annotations"] | added
    return pods


def template(model: Json, **spec: Any) -> Json:
    metadata = {key: model["metadata"][key] for key in ("labels", "annotations")}
    return {"metadata": metadata, "spec": {**model["spec"], **spec}}


def job(name: str, size: int, model: Json, **spec: Any) -> Json:
    """An Indexed Job of pods like `model`."""
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": model["metadata"]["namespace"]},
        "spec": {
            "parallelism": size,
            "completions": size,
            "completionMode": "Indexed",
            "template": template(model, restartPolicy="Never"),
            **spec,
        },
    }


def with_missing_volume(member: Json) -> Json:
    """Muster can plan this pod but kube-scheduler never places it, so its group stays held."""
    member["spec"]["volumes"] = [{"name": "v", "persistentVolumeClaim": {"claimName": "missing"}}]
    return member


def daemon(name: str, host: str, **options: Any) -> Json:
    """A pod as the DaemonSet controller makes it."""
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [host]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    made = pod(name, **options, affinity={"nodeAffinity": required})
    made["metadata"]["ownerReferences"] = [
        {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "name": "agent",
            "uid": "agent",
            "controller": True,
        }
    ]
    return made


def pod_group(name: str, labels: Json | None = None, **spec: Any) -> Json:
    return {
        "apiVersion": "scheduling.x-k8s.io/v1alpha1",
        "kind": "PodGroup",
        "metadata": {"name": name, "namespace": "default", "labels": labels or {}},
        "spec": spec,
    }


def volcano_group(name: str, **spec: Any) -> Json:
    return {**pod_group(name, **spec), "apiVersion": "scheduling.volcano.sh/v1beta1"}


def queue(name: str, **spec: Any) -> Json:
    return {
        "apiVersion": "muster.scheduler/v1alpha1",
        "kind": "Queue",
        "metadata": {"name": name},
        "spec": {"namespaces": ["*"], **spec},
    }


def namespace(name: str, labels: Json | None = None) -> Json:
    return {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": name, "labels": labels or {}},
    }


def priority_class(name: str, value: int) -> Json:
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
    }


def open_crd(group: str, version: str, kind: str, scope: str) -> Json:
    """A CRD that accepts any fields."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    plural = f"{kind.lower()}s"
    served = {"name": version, "served": True, "storage": True}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": f"{plural}.{group}",
            "annotations": {"api-approved.kubernetes.io": "unapproved"},
        },
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [{**served, "schema": schema, "subresources": {"status": {}}}],
        },
    }


def borrowed_gpus() -> list[Json]:
    """A node whose four GPUs are all used by queue a, in pods a0 to a3. Queue b deserves two."""
    pods = (gpu_pod(f"a{i}", labels={QUEUE: "a", "id": str(i)}, nodeName="n") for i in range(4))
    return [gpu_node("n", 4), *(queue(name, deserved={GPU: "2"}) for name in "ab"), *pods]
