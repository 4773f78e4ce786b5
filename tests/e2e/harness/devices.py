"""Builders of DRA objects, shaped like those of NVIDIA's driver."""

from __future__ import annotations

from typing import Any

from .objects import Json, gang, node, pod

API = "resource.k8s.io/v1"
GPUS, MIG = "gpu.nvidia.com", "mig.nvidia.com"
CHANNELS, CHANNEL_DRIVER = "compute-domain-default-channel.nvidia.com", "compute-domain.nvidia.com"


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
