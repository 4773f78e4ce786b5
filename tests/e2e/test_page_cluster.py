"""What the page, kubectl and /v1 say of nodes and queues is true, and the same."""

from harness.objects import (
    EXCLUSIVE,
    GPU,
    QUEUE,
    annotated,
    gang,
    gpu_node,
    gpu_pod,
    pod_group,
    queue,
)
from harness.page import RACK, aged, kubectl_rows, serve
from harness.system import eventually

MODEL = "nvidia.com/gpu.product"
STARVE = ("--starvation-after=0s",)
WIDTHS = "return [...document.querySelectorAll(arguments[0])].map((e) => e.offsetWidth)"


def using(name, gpus, node):
    return gpu_pod(f"{name}-{node}", gpus, labels={QUEUE: name}, nodeName=node)


def by_name(sandbox, what):
    return {row["name"]: row for row in sandbox.view(f"/v1/{what}")[what]}


def test_the_gpus_of_a_node_that_takes_no_pods_are_unusable(sandbox, browser):
    cordoned, sick = gpu_node("cordoned"), gpu_node("sick")
    cordoned["spec"]["unschedulable"] = True
    sick["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    lost = gpu_node(
        "lost", taints=[{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}]
    )
    browser.open(
        serve(sandbox, cordoned, sick, lost, gpu_node("well"), gpu_pod("p", 2, nodeName="cordoned"))
    )
    browser.expect("#summary", "GPUs idle 8", "GPUs unusable 22")
    for name, count, why in (
        ("cordoned", 6, "cordoned"),
        ("sick", 8, "not-ready"),
        ("lost", 8, "unreachable"),
    ):
        browser.expect(f"#nodes [data-key={name}]", f"{count} unusable {why.replace('-', ' ')}")
        row, report = kubectl_rows(sandbox, "musternodes")[name], by_name(sandbox, "nodes")[name]
        assert (row["Free"], row["Notes"]) == ("0", why)
        assert (report["free"][GPU], report["outage"]) == ("0", why)
    assert browser.texts(".has-idle strong") == ["well"]


def test_each_kept_node_names_its_owner_with_a_link(sandbox, browser):
    url = serve(
        sandbox,
        *(gpu_node(name) for name in ("full", "half", "own")),
        gpu_node("theirs", labels={"muster.scheduler/dedicated-namespace": "data"}),
        gpu_pod("a", 8, nodeName="full"),
        gpu_pod("b", 4, nodeName="half"),
        gpu_pod("alone", 8, labels={EXCLUSIVE: "node"}, nodeName="own"),
        gpu_pod("c", 1, nodeName="own"),
        *gang("big", 2, 8),
        flags=STARVE,
    )
    browser.open(url)
    owners = {
        "full": "kept for default/big",
        "half": "kept for default/big",
        "own": "exclusive to default/alone",
        "theirs": "dedicated to namespace data",
    }
    for name, words in owners.items():
        browser.expect(f"#nodes [data-key={name}]", words)
        assert kubectl_rows(sandbox, "musternodes")[name]["Notes"] == words
    assert by_name(sandbox, "nodes")["full"]["keptFor"] == [
        {"why": "waiting", "namespace": "default", "job": "big"}
    ]
    browser.find("#nodes [data-key=full] a").click()
    browser.expect("#job", "PodGroup big", "Why it waits")


def test_a_gang_names_the_rack_that_is_kept_for_it(sandbox, browser):
    nodes = [gpu_node(f"{rack}{i}", labels={RACK: rack}) for rack in "ab" for i in (0, 1)]
    holders = [
        aged(annotated([gpu_pod(f"on-{name}", 8, nodeName=name)], time_limit=limit)[0], 1)
        for name, limit in (("a0", "9h"), ("a1", "9h"), ("b0", "1h"), ("b1", "1h"))
    ]
    waiting = annotated(gang("g", 2, 8), required_topology=RACK)
    browser.open(serve(sandbox, *nodes, *holders, *waiting, flags=STARVE))
    browser.expect("#nodes [data-key=b0]", "kept for default/g")
    browser.expect("#jobs [data-key='default/g']", f"Muster keeps {RACK}=b for it")
    assert f"keeps {RACK}=b" in sandbox.view("/v1/pods/default/g-0")["wait"]["reason"]


def test_with_idle_gpus_the_idlest_racks_come_first_and_the_totals_stay(sandbox, browser):
    nodes = [gpu_node(f"n{i}", labels={RACK: f"r{i // 16}", MODEL: "H100"}) for i in range(640)]
    pods = [gpu_pod(f"p{i}", 7 + i % 2, nodeName=f"n{i}") for i in range(624)]
    browser.open(serve(sandbox, *nodes, *pods))
    browser.expect("#nodes .models", "440 of 5,120 idle")
    totals = browser.text("#summary, #nodes .models")
    browser.click_link("With idle GPUs")
    browser.expect(".domains > :first-child", "r39 128 GPUs idle")
    assert browser.text("#summary, #nodes .models") == totals


def test_a_queue_with_no_share_of_gpus_borrows_all_that_it_has(sandbox, browser):
    queues = queue("bare"), queue("cpus", capability={"cpu": "10"}, deserved={"cpu": "4"})
    browser.open(
        serve(sandbox, gpu_node("n"), *queues, using("bare", 3, "n"), using("cpus", 5, "n"))
    )
    for name, count in (("bare", 3), ("cpus", 5)):
        browser.expect(f"#queues [data-key={name}]", f"{count} {GPU} borrows {count}")
        row = kubectl_rows(sandbox, "musterqueues")[name]
        assert (f"{GPU}={count}" in row["Used"], row["Borrowed"]) == (True, f"{GPU}={count}")
        assert by_name(sandbox, "queues")[name]["borrowed"] == {GPU: str(count)}


def test_the_largest_borrowers_come_first_by_model_and_on_one_scale(sandbox, browser):
    nodes = [gpu_node(f"n{i}", 32, labels={MODEL: "H100"}) for i in range(13)]
    queues = [queue(f"q{i:02}", deserved={GPU: "4"}) for i in range(12)]
    pods = [using(f"q{i:02}", 4 + i, f"n{i}") for i in range(12)]
    by_model = queue("z", deserved={f"{GPU}@H100": "2", f"{GPU}@A100": "30"})
    browser.open(serve(sandbox, *nodes, *queues, by_model, *pods, using("z", 24, "n12")))
    browser.expect("#queues [data-key=z]", f"24 {GPU}@H100 borrows 22, deserves 2", "on 24 H100")
    assert browser.texts("#queues h3") == ["z", *(f"q{i:02}" for i in reversed(range(12)))]
    (ten,), (five,) = (
        browser.run(WIDTHS, f"[data-key={q}] .bar .borrowed") for q in ("q10", "q05")
    )
    assert abs(ten - 2 * five) <= 2


def test_a_queue_that_others_hold_back_is_marked(sandbox, browser):
    url = serve(
        sandbox,
        gpu_node("n", 32),
        queue("capped", capability={GPU: "4"}),
        *(queue(name, parent="capped") for name in ("early", "late")),
        queue("shared", capability={GPU: "8"}),
        queue("owner", parent="shared", guarantee={GPU: "6"}),
        queue("guest", parent="shared"),
        using("early", 4, "n"),
        *(gpu_pod(name, 4, labels={QUEUE: name}) for name in ("late",)),
        using("guest", 2, "n"),
        gpu_pod("more", 1, labels={QUEUE: "guest"}),
    )
    browser.open(url)
    for name, by in (
        ("late", f"the limit of capped on {GPU}"),
        ("guest", f"other queues' guarantees of {GPU}"),
    ):
        browser.expect(f"#queues [data-key={name}]", f"held back by {by}")
        assert kubectl_rows(sandbox, "musterqueues")[name]["Held-Back-By"] == by
        assert by_name(sandbox, "queues")[name]["heldBackBy"] == by
    assert browser.text("#queues").count("held back") == 2


def test_promised_gpus_are_not_drawn_as_used(sandbox, browser):
    early = pod_group("early", {QUEUE: "q"}, minMember=2, minResources={GPU: "6"})
    browser.open(
        serve(sandbox, gpu_node("n"), queue("q", deserved={GPU: "8"}), using("q", 2, "n"), early)
    )
    browser.expect("#queues [data-key=q]", f"2 {GPU} 6 promised")
    (used,), (promised,) = (
        browser.run(WIDTHS, f"#queues .bar .{part}") for part in ("used", "promised")
    )
    assert abs(promised - 3 * used) <= 3


def test_a_queue_over_its_limit_says_so_in_units_that_people_read(sandbox, browser):
    large = gpu_pod("large", 28, memory="132259258Ki", labels={QUEUE: "q"}, nodeName="n")
    browser.open(
        serve(
            sandbox, gpu_node("n", 32), queue("q", capability={GPU: "10", "memory": "1Ti"}), large
        )
    )
    browser.expect("#queues", f"28 of 10 {GPU} over its limit", "126.1 GiB of 1 TiB")
    assert "memory=126.14Gi" in kubectl_rows(sandbox, "musterqueues")["q"]["Used"]
    assert "132259258" not in sandbox.view("/v1/nodes?format=text") + sandbox.view(
        "/v1/queues?format=text"
    )
    browser.click_link("large")
    browser.expect("#job", "126.1 GiB memory")


def test_on_a_phone_a_tap_on_a_queue_shows_its_jobs(sandbox, browser):
    queues = [queue(f"q{i}") for i in range(9)]
    pods = [using(f"q{i}", 1, "n") for i in range(9)]
    browser.open(serve(sandbox, gpu_node("n", 9, labels={MODEL: "L4"}), *queues, *pods), 380, 600)
    browser.expect("#nodes [data-key=n]", "L4")
    browser.click_link("q8")
    eventually(lambda: browser.texts("#jobs tbody a"), ["q8-n"])
    assert (
        0
        <= browser.run("return document.querySelector('#jobs tbody').getBoundingClientRect().top")
        < 600
    )
    assert browser.texts("#queues [aria-current]") == ["q8"]
