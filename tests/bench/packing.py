"""The share of GPUs in use once Alibaba's openb trace has filled a real control plane.

Every third node of the trace's cluster is created. Pods are drawn from the trace until they ask
for as many GPUs as exist, and a share of a GPU counts as a whole one. They arrive 25 at a time and
never end. One that cannot be placed is deleted.

`stock` is kube-scheduler's default, and `binpack` is its MostAllocated scoring with GPUs weighted
five times. The others are values of --placement.

Run it with `make bench-traces`, or with tests/e2e on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import random
from pathlib import Path

from fresh_lab import fresh_lab
from harness.lab import Lab
from harness.objects import GPU, Json, node, pod
from harness.system import wait_for
from traces import Row, rows_of

TRACES = ["default", "multigpu50", "gpuspec33"]
SCHEDULERS = ["stock", "binpack", "Spread", "Pack", "Auto"]
MODEL = "nvidia.com/gpu.product"
BATCH = 25


def start(lab: Lab, scheduler: str) -> None:
    if scheduler == "stock":
        lab.start_scheduler()
    elif scheduler == "binpack":
        weights = [{"name": n, "weight": w} for n, w in {"cpu": 1, "memory": 1, GPU: 5}.items()]
        scoring = {"scoringStrategy": {"type": "MostAllocated", "resources": weights}}
        profile = {
            "schedulerName": "default-scheduler",
            "plugins": {"score": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}},
            "pluginConfig": [{"name": "NodeResourcesFit", "args": scoring}],
        }
        lab.start_scheduler(profiles=[profile])
    else:
        lab.start("--placement", scheduler, "--api-qps", "5000")


def draw(trace: list[Row], gpus: int, seed: int) -> dict[str, Row]:
    dice, drawn = random.Random(seed), {}
    while gpus > 0:
        row = drawn[f"p{len(drawn):05}"] = dice.choice(trace)
        gpus -= int(row["num_gpu"])
    return drawn


def node_of(row: Row) -> Json:
    size = f"{row['cpu_milli']}m", f"{row['memory_mib']}Mi"
    return node(row["sn"], *size, labels={MODEL: row["model"]}, extra={GPU: row["gpu"]})


def pod_of(name: str, row: Row) -> Json:
    gpus = {GPU: row["num_gpu"]} if row["num_gpu"] != "0" else None
    made = pod(name, f"{row['cpu_milli']}m", f"{row['memory_mib']}Mi", extra=gpus)
    if row.get("gpu_spec"):
        models = {"key": MODEL, "operator": "In", "values": sorted(set(row["gpu_spec"].split("|")))}
        terms = {"nodeSelectorTerms": [{"matchExpressions": [models]}]}
        made["spec"]["affinity"] = {
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        }
    return made


def offer(lab: Lab, batch: dict[str, Row]) -> None:
    lab.create_many(pod_of(name, row) for name, row in batch.items())
    if not wait_for(lambda: all(name in lab.bound_at or lab.reason(name) for name in batch)):
        raise SystemExit("a pod was neither bound nor refused")
    for name in batch:
        if name not in lab.bound_at:
            lab.delete(name)


def fill(nodes: list[Row], trace: list[Row], scheduler: str, seed: int) -> str:
    gpus = sum(int(row["gpu"]) for row in nodes)
    drawn = draw(trace, gpus, seed)
    arrivals = list(drawn.items())
    with fresh_lab() as lab:
        lab.create_many(map(node_of, nodes))
        start(lab, scheduler)
        for first in range(0, len(arrivals), BATCH):
            offer(lab, dict(arrivals[first : first + BATCH]))
        placed = [int(drawn[name]["num_gpu"]) for name in lab.placed()]
    large = sum(row["num_gpu"] == "8" for row in drawn.values())
    used = 100 * sum(placed) / gpus
    return f"{used:5.1f} % of {gpus} GPUs; {placed.count(8)} of {large} eight-GPU pods"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="holds the openb_*.csv files")
    parser.add_argument("--traces", nargs="+", default=TRACES, help="openb_pod_list_NAME.csv")
    parser.add_argument("--schedulers", nargs="+", choices=SCHEDULERS, default=SCHEDULERS)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    nodes = rows_of(options.folder / "openb_node_list_gpu_node.csv")[::3]
    for name in options.traces:
        trace = rows_of(options.folder / f"openb_pod_list_{name}.csv")
        for scheduler in options.schedulers:
            print(
                f"{name:11} {scheduler:8}", fill(nodes, trace, scheduler, options.seed), flush=True
            )


if __name__ == "__main__":
    main()
