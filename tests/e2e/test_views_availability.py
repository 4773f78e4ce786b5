"""A dead APIService stops the deletion of namespaces, so it must answer or be gone."""

import json

import pytest
from harness import tls
from harness.aggregation import API_SERVICE, VIEWS, aggregating_lab
from harness.objects import gang, gpu_node, gpu_pod, namespace
from harness.release import Release
from harness.system import eventually

ELECTION = {"leaseDuration": "8s", "renewDeadline": "6s", "retryPeriod": "1s"}


@pytest.fixture
def cluster(tmp_path):
    with aggregating_lab(tmp_path) as lab:
        yield lab


def wait_of_train(lab):
    """The rule that it waits for, and whether kubectl warned. The command must succeed."""
    done = lab.attempt(None, "get", "musterjobs", "-o=json")
    assert done.returncode == 0, done.stderr
    waits = {
        i["metadata"]["name"]: i["status"].get("wait") for i in json.loads(done.stdout)["items"]
    }
    return (waits.get("train") or {}).get("rule"), "leader cannot be reached" in done.stderr


def test_the_views_stay_up_through_a_failover_and_an_upgrade_and_go_with_the_release(cluster):
    lab, release = cluster, Release(cluster)
    values = {"scheduler": {"leaderElection": ELECTION}}
    release.install(**values)
    registered = lab.call("GET", API_SERVICE)
    release.upgrade(**values, muster={"shortlist": 8})
    upgraded = lab.call("GET", API_SERVICE)
    assert upgraded["metadata"]["uid"] == registered["metadata"]["uid"]
    assert upgraded["spec"] == registered["spec"]

    lab.aggregate()
    one = lab.start_replica("one")
    eventually(lambda: one.total("muster_leader"), 1)
    two = lab.start_replica("two", lab.muster_port)
    lab.await_views(two)
    available = lab.availability()
    served = {"schedulerName": "muster"}
    lab.create(gpu_node("n"), gpu_pod("holder", 8, nodeName="n", **served))
    lab.create(*gang("train", 2, **served))

    # A standby tries to place nothing, so only the leader can know this reason.
    eventually(lambda: wait_of_train(lab), ("no-room", False))
    eventually(lambda: [j["wait"]["rule"] for j in two.ask("/v1/jobs")[1]["jobs"][1:]], ["in-line"])
    assert two.ask("/ui/musterjobs")[1]["items"][1]["status"]["wait"]["rule"] == "no-room"
    # The leader checks the rights of the user that the standby passes on.
    context = tls.unverified_context()
    context.load_cert_chain(*lab.front_proxy)
    nobody = {"X-Remote-User": "nobody"}
    assert tls.ask(two.port, context, f"{VIEWS}/musterjobs", headers=nobody)[0] == 403

    one.kill()
    assert wait_of_train(lab) == ("in-line", True)
    eventually(lambda: wait_of_train(lab), ("no-room", False))

    # As a rolling update goes: the new replica is ready before the old one stops.
    three = lab.start_replica("three")
    lab.balancer.send_to(three.port)
    assert wait_of_train(lab) == ("no-room", False)
    two.verify()
    two.stop()
    eventually(lambda: wait_of_train(lab), ("no-room", False))
    eventually(lambda: three.total("muster_leader"), 1)
    assert lab.availability() == available
    three.verify()

    three.stop()
    lab.start_controllers("namespace")
    lab.create(doomed := namespace("doomed"))
    eventually(lambda: lab.request("GET", VIEWS)[0], 503)
    release.uninstall()
    assert lab.request("GET", API_SERVICE)[0] == 404
    lab.remove(doomed)
    eventually(lambda: lab.request("GET", lab.path(doomed))[0], 404)
    assert "muster" not in lab.kubectl("-n", "kube-system", "get", "rolebindings")


def test_an_upgrade_can_turn_the_views_off(bare_lab):
    release = Release(bare_lab)
    release.install()
    assert bare_lab.request("GET", API_SERVICE)[0] == 200
    release.upgrade(views={"enabled": False})
    assert bare_lab.request("GET", API_SERVICE)[0] == 404


def test_with_no_front_proxy_muster_still_schedules_and_says_what_is_missing(lab):
    lab.create(gpu_node("n"), gpu_pod("p"))
    lab.start("--views")
    lab.expect("p", 1)
    assert "no --requestheader-client-ca-file" in lab.log("muster")
    assert lab.ask(f"{VIEWS}/musterjobs", certificate=False)[0] == 401
