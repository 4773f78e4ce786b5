"""Builders of DRA objects, shaped like those of NVIDIA's driver."""

from __future__ import annotations

from typing import Any

from .objects import Json, gang, node, pod

API = "resource.k8s.io/v1"
GPUS, MIG = "gpu.nvidia.com", "mig.nvidia.com"
CHANNELS, CHANNEL_DRIVER = "compute-domain-default-channel.nvidia.com", "compute-domain.nvidia.com"
GATES = "--feature-gates=" + ",".join(
    f"DRA{name}=true"
    for name in ("DeviceTaints", "PartitionableDevices", "ConsumableCapacity", "ExtendedResource")
)
RULES_API = "resource.k8s.io/v1alpha3"


def enable_gates(lab: Any, gates: str = GATES) -> None:
    """What later releases have on. kube-scheduler needs the same."""
    lab.plane.kill("apiserver")
    lab.plane.start_apiserver(gates, f"--runtime-config={RULES_API}=true")


def resource_of(device_class: str) -> str:
    return f"{device_class}.deviceclass.resource.k8s.io/devices"


def cel(expression: str) -> list[Json]:
    return [{"cel": {"expression": expression}}]


def device_classes(**gpu_spec: str) -> list[Json]:
    def device_class(name: str, driver: str, test: str, **spec: str) -> Json:
        selectors = cel(f"device.driver == '{driver}' && device.attributes['{driver}'].{test}")
        return {
            "apiVersion": API,
            "kind": "DeviceClass",
            "metadata": {"name": name},
            "spec": {"selectors": selectors, **spec},
        }

    first_channel = f"type == 'channel' && device.attributes['{CHANNEL_DRIVER}'].id == 0"
    return [
        device_class(GPUS, GPUS, "type == 'gpu'", **gpu_spec),
        device_class(MIG, GPUS, "type == 'mig'"),
        device_class(CHANNELS, CHANNEL_DRIVER, first_channel),
    ]


def device(name: str, **attributes: str | int) -> Json:
    typed = {k: {"string" if isinstance(v, str) else "int": v} for k, v in attributes.items()}
    return {"name": name, "attributes": typed, "capacity": {"memory": {"value": "80Gi"}}}


def gpu_devices(count: int) -> list[Json]:
    return [device(f"gpu-{i}", type="gpu", productName="NVIDIA H100") for i in range(count)]


def shared(whole: Json, **policy: Any) -> Json:
    """The device, to be shared by its memory."""
    memory = whole["capacity"]["memory"] | ({"requestPolicy": policy} if policy else {})
    return {**whole, "allowMultipleAllocations": True, "capacity": {"memory": memory}}


def divisible(gpu: str, **attributes: str | int) -> tuple[Json, list[Json]]:
    """The counters of a GPU of four quarters, and the GPU with each MIG device that it can make."""

    def using(made: Json, first: int, size: int) -> Json:
        counters = {f"quarter-{i}": {"value": "1"} for i in range(first, first + size)}
        return {
            **made,
            "capacity": {"memory": {"value": f"{20 * size}Gi"}},
            "consumesCounters": [{"counterSet": gpu, "counters": counters}],
        }

    whole = using(device(gpu, type="gpu", **attributes), 0, 4)
    parts = [
        using(device(f"{gpu}-{size}g-{at}", type="mig", profile=f"{size}g", **attributes), at, size)
        for size in (1, 2)
        for at in range(0, 4, size)
    ]
    return {"name": gpu, "counters": whole["consumesCounters"][0]["counters"]}, [whole, *parts]


def taint_rule(name: str, key: str, **selector: Any) -> Json:
    return {
        "apiVersion": RULES_API,
        "kind": "DeviceTaintRule",
        "metadata": {"name": name},
        "spec": {"deviceSelector": selector, "taint": {"key": key, "effect": "NoSchedule"}},
    }


def resource_slice(
    host: str, devices: list[Json], driver: str = GPUS, generation: int = 1, of: int = 1
) -> Json:
    pool = {"name": host, "generation": generation, "resourceSliceCount": of}
    return {
        "apiVersion": API,
        "kind": "ResourceSlice",
        "metadata": {"name": f"{host}-{driver}-{generation}"},
        "spec": {"driver": driver, "nodeName": host, "pool": pool, "devices": devices},
    }


def device_node(host: str, gpus: int, profiles: tuple[str, ...] = ()) -> list[Json]:
    slices = [device(f"mig-{i}", type="mig", profile=name) for i, name in enumerate(profiles)]
    return [
        node(host, cpu="64"),
        resource_slice(host, gpu_devices(gpus) + slices),
        resource_slice(host, [device("channel-0", type="channel", id=0)], CHANNEL_DRIVER),
    ]


def exactly(count: int | None, device_class: str = GPUS, **fields: Any) -> Json:
    return {"exactly": {"deviceClassName": device_class, "count": count, **fields}}


def claim(name: str, *requests: Json) -> Json:
    named = [{"name": f"r{i}", **request} for i, request in enumerate(requests)]
    return {
        "apiVersion": API,
        "kind": "ResourceClaim",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"devices": {"requests": named}},
    }


def claim_template(name: str, *requests: Json) -> Json:
    made = claim(name, *requests)
    return {**made, "kind": "ResourceClaimTemplate", "spec": {"spec": made["spec"]}}


def claiming(name: str, source: Json, size: int = 0, **options: Any) -> list[Json]:
    """A pod, or a gang of `size`, that names this claim or template."""
    key = "resourceClaimName" if source["kind"] == "ResourceClaim" else "resourceClaimTemplateName"
    pods = gang(name, size, **options) if size else [pod(name, **options)]
    for each in pods:
        each["spec"]["resourceClaims"] = [{"name": "devices", key: source["metadata"]["name"]}]
        each["spec"]["containers"][0]["resources"] = {"claims": [{"name": "devices"}]}
    return pods
