"""Orders for nodes, under the chart's defaults. The test plays the autoscaler."""

import pytest
from harness.objects import GPU, gpu_node, open_crd
from harness.site import Site, plain_job, trainer
from harness.system import eventually, wait_for

GROUP = "autoscaling.x-k8s.io"
VERSIONS = {"ProvisioningRequest": "v1", "CapacityBuffer": "v1beta1"}


def site_serving(lab, kind):
    """One node of eight GPUs."""
    lab.create(crd := open_crd(GROUP, VERSIONS[kind], kind, "Namespaced"))
    lab.await_served(crd)
    return Site(lab, 1)


def orders(lab, kind="ProvisioningRequest"):
    return lab.items(f"/apis/{GROUP}/{VERSIONS[kind]}/{kind.lower()}s")


def templates(lab):
    return lab.items("/api/v1/podtemplates")


def the_order(lab, kind="ProvisioningRequest"):
    eventually(lambda: len(orders(lab, kind)), 1)
    return orders(lab, kind)[0]


def answer(lab, order, **conditions):
    said = [{"type": k, "status": str(v), "message": "as tested"} for k, v in conditions.items()]
    lab.patch(order, {"status": {"conditions": said}}, "/status")


def expect_reason(site, words):
    def table():
        return site.replica.ask("/v1/jobs?format=text")[1]

    assert wait_for(lambda: words in table(), 20), table()


def test_an_order_outlasts_its_leader_and_ends_with_the_start(bare_lab):
    lab, site = bare_lab, site_serving(bare_lab, "ProvisioningRequest")
    lab.create(plain_job("big", "a", 24))
    order = the_order(lab)
    assert order["spec"]["podSets"][0]["count"] == 24
    assert order["metadata"]["ownerReferences"][0]["name"] == "big"
    [template] = templates(lab)
    asked = template["template"]["spec"]["containers"][0]["resources"]["requests"]
    assert asked == {"cpu": "7", "memory": "30Gi", GPU: "1"}

    answer(lab, order, Accepted=True, Provisioned=True)
    lab.create(gpu_node("new0"))
    expect_reason(site, "on their way")
    site.replica.kill()
    site.start()
    expect_reason(site, "on their way")
    lab.create(trainer("a"))
    site.runs("big", 0, steady=1)
    assert lab.placed() == {}
    assert [each["metadata"]["uid"] for each in orders(lab)] == [order["metadata"]["uid"]]

    lab.create(gpu_node("new1"))
    first, *_ = site.runs("big", 24)
    marks = lab.seen(first)["metadata"]["annotations"]
    assert marks["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    assert marks["karpenter.sh/do-not-disrupt"] == "true"
    eventually(lambda: orders(lab) + templates(lab), [])
    site.replica.verify()


def test_an_order_that_fails_expires_or_loses_its_job_leaves_nothing(bare_lab):
    lab, site = bare_lab, site_serving(bare_lab, "ProvisioningRequest")
    endings = [
        {"Provisioned": False},
        {"Failed": True},
        {"Provisioned": True, "BookingExpired": True},
        {"Provisioned": True, "CapacityRevoked": True},
        None,
    ]
    for number, conditions in enumerate(endings):
        lab.create(made := plain_job(f"j{number}", "a", 9))
        order = the_order(lab)
        if conditions:
            answer(lab, order, **conditions)
            expect_reason(site, "the autoscaler cannot add")
            eventually(lambda: orders(lab) + templates(lab), [])
            lab.expect_event(f"j{number}", "as tested")
            eventually(lambda: len(lab.gated()), 9)
        lab.kubectl("-n", "a", "delete", "job", made["metadata"]["name"])
        eventually(lambda: orders(lab) + templates(lab) + lab.gated(), [])
    site.replica.verify()


@pytest.mark.parametrize("kind", VERSIONS)
def test_with_no_answer_the_gates_open(bare_lab, kind):
    lab, site = bare_lab, site_serving(bare_lab, kind)
    lab.create(plain_job("big", "a", 9))
    spec = the_order(lab, kind)["spec"]
    pods = spec["podSets"][0] if "podSets" in spec else spec | {"count": spec["replicas"]}
    assert (pods["podTemplateRef"]["name"], pods["count"]) == (
        templates(lab)[0]["metadata"]["name"],
        9,
    )
    eventually(lambda: len(lab.gated()), 9)
    eventually(lambda: lab.gated() + orders(lab, kind) + templates(lab), [], 45)
    site.replica.verify()
