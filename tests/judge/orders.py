"""Checks the orders for nodes that are open at one moment. No simulation has an autoscaler."""

from rules import Rules
from world import Run


def order_findings(world, running, ordered):
    """`running` are the runs, and `ordered` has the number of pods in each job's order."""
    rules = Rules(world)
    anywhere = world.nodes[0].name
    coming = [Run(job, (anywhere,) * pods) for job, pods in ordered.items()]
    for run in running:
        if len(run.nodes) != run.job.pods:
            yield f"only a part of {run.job.name} runs"
    for job in world.jobs:
        whole = Run(job, (anywhere,) * job.pods)
        others = [run for run in (*running, *coming) if run.job is not job]
        has_quota = not rules.passes_a_cap([*others, whole], whole)
        if any(run.job is job for run in running):
            if job in ordered:
                yield f"{job.name} runs, and still has an order"
        elif job not in ordered:
            if has_quota:
                yield f"{job.name} has quota, and neither runs nor has an order"
        elif ordered[job] != job.pods:
            yield f"nodes are ordered for {ordered[job]} of the pods of {job.name}"
        elif not has_quota:
            yield f"nodes are ordered for {job.name} beyond its quota"
        elif any(rules.fits(running, job)):
            yield f"nodes are ordered for {job.name}, which fits"
