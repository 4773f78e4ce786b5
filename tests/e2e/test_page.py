"""The page at /ui, in Chromium. test_views.py opens it through kubectl proxy."""

import json
import signal

import pytest
from harness.objects import GPU, QUEUE, gang, gpu_node, gpu_pod, queue
from harness.page import serve, start
from harness.system import MUSTER, ROOT, eventually, wait_for
from selenium.webdriver.common.keys import Keys

MARKUP = "<img src=x onerror=document.title='hacked'>&amp;\"'<b>"
# WCAG's contrast of each text against what is behind it, least first.
LEAST_CONTRAST = """
const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
const linear = (c) => (c <= 10.3 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4);
const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
const behind = (e) => {
  const own = channels(getComputedStyle(e).backgroundColor);
  return own[3] === 0 ? behind(e.parentElement) : own;
};
const hasText = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
return [...document.body.querySelectorAll(':not(noscript)')].filter(hasText).map((e) => {
  const ratio = light(channels(getComputedStyle(e).color)) / light(behind(e));
  return [Math.max(ratio, 1 / ratio), e.textContent];
}).sort((a, b) => a[0] - b[0])[0];
"""


def long_line(count):
    full = [gpu_node("n"), gpu_pod("holder", 8, nodeName="n")]
    return [*full, *(gpu_pod(f"job-{i:02}") for i in range(count))]


@pytest.fixture
def sample(sandbox):
    """The address that `make run` prints."""
    (binary := sandbox.dir / "muster").symlink_to(MUSTER)
    script = ROOT / "scripts/run-sample"
    sandbox.spawn("sample", script, str(sandbox.muster_port), env={"MUSTER": str(binary)})
    sandbox.await_start("sample", lambda: "Ctrl-C" in sandbox.log("sample"))
    (url,) = (word for word in sandbox.log("sample").split() if word.endswith("/ui"))
    return url


def test_the_sample_shows_who_uses_what_what_waits_and_where_gpus_are_idle(sample, browser):
    browser.open(sample)
    browser.expect("#summary", "Jobs waiting 6", "in use 49 of 72", "idle 15", "unusable 4")
    browser.expect("#queues [data-key=research]", "12 of 16", "deserves 8", "1 running, 1 waiting")
    browser.expect("#jobs [data-key='speech/asr-large']", "Waiting", "0/2", "in 1 h", "user-2")
    browser.expect("#jobs [data-key='ml/finetune']", "lacks quota")
    browser.expect("#jobs [data-key='robotics/nightly']", "Waiting", "suspended")
    browser.expect("#nodes .models", "A100 10 of 24 idle", "H100 0 of 32 idle", "L40S 5 of 16 idle")
    browser.expect("#nodes [data-key=h100-4]", "4 reserved", "kept for speech/asr-large")
    browser.expect("#nodes .coming", "on their way for speech/scale-up (16 GPUs)")
    browser.expect(
        "#timeline", "speech/asr-large", "starts in 1 h", "new-drivers maintenance 2 nodes"
    )
    assert browser.texts("#usage strong") == ["vision", "speech", "robotics"]
    assert len(browser.texts("#usage [data-key=speech] .days > *")) == 30

    for state, name, why in (("Held", "ablation", "is held"), ("Stuck", "label", "cannot pull")):
        browser.click_link(state)
        browser.expect("#jobs tbody", name, why)
        assert browser.texts("#jobs tbody a") == [name]
    browser.click_link("Running")
    browser.expect("#jobs [data-key='vision/eval']", "Running", "backfilled")
    assert browser.text("#jobs").count("backfilled") == 1
    browser.click_link("All")
    eventually(lambda: "state=" in browser.driver.current_url, False)
    browser.click_link("robotics")
    expected = ["grasp", "nightly", "notebook", "sim"]
    eventually(lambda: sorted(browser.texts("#jobs tbody a")), expected)
    assert browser.complaints() == []
    origins = "return performance.getEntriesByType('resource').map((e) => new URL(e.name).origin)"
    assert set(browser.run(origins)) == {sample.removesuffix("/ui")}


def test_a_researcher_finds_their_job_by_keyboard_and_shares_the_link(sample, browser):
    browser.open(sample)
    browser.expect("#jobs", "finetune")
    browser.press("/", "asr")
    eventually(lambda: browser.texts("#jobs tbody a"), ["asr-large"])
    for _ in range(20):
        browser.press(Keys.TAB)
        if browser.driver.switch_to.active_element.text == "asr-large":
            break
    browser.press(Keys.ENTER)
    browser.expect("#job", "When it starts", "in 1 h", "Why it waits", "What would help")
    link = browser.driver.current_url
    browser.press(Keys.ESCAPE)
    eventually(lambda: "job=" in browser.driver.current_url, False)
    assert browser.driver.switch_to.active_element.text == "asr-large"

    browser.open(link)
    browser.expect("#job", "asr-large", "When it starts")
    assert browser.find("#search").get_attribute("value") == "asr"


def test_text_is_legible_in_light_and_dark_and_fits_a_phone(sample, browser):
    backgrounds = set()
    for scheme, width in (("light", 1400), ("dark", 1400), ("light", 340), ("dark", 820)):
        browser.open(f"{sample}#job=shop/checkout", width=width, scheme=scheme)
        browser.expect("#job", "Whom it would evict", "batch/report")
        browser.expect("#nodes", "gpu-3")
        browser.expect("#jobs", "finetune")
        ratio, text = browser.run(LEAST_CONTRAST)
        assert ratio >= 4.5, (scheme, text)
        spill = "return arguments[0].scrollWidth - arguments[0].clientWidth"
        for part in ("html", "#job", "#jobs"):
            assert browser.run(spill, browser.find(part)) == 0, (width, part)
        backgrounds.add(browser.find("body").value_of_css_property("background-color"))
    assert len(backgrounds) == 2


def test_names_and_labels_with_markup_stay_text(sandbox, browser):
    labels = {"nvidia.com/gpu.product": MARKUP, "example.com/rack": MARKUP}
    url = serve(
        sandbox,
        gpu_node(f"node{MARKUP}", labels=labels),
        queue(f"queue{MARKUP}", capability={GPU: "1"}),
        *gang(f"gang{MARKUP}", 2, labels={QUEUE: f"queue{MARKUP}", "note": MARKUP}),
    )
    browser.open(url)
    browser.expect("#nodes", f"node{MARKUP}", f"{MARKUP} 8 of 8 idle")
    browser.expect("#queues", f"queue{MARKUP}")
    browser.expect("#jobs", f"queue{MARKUP}")
    browser.find("#jobs tbody a").click()
    browser.expect("#job", f"PodGroup gang{MARKUP}", f"note={MARKUP}")
    assert browser.run("return document.querySelectorAll('b, [onerror]').length") == 0
    assert browser.complaints() == []

    # Even a mistake in the page's own code could make no markup.
    refusal = "try { document.body.innerHTML = '<b>' } catch (error) { return error.name }"
    assert browser.run(refusal) == "TypeError"

    browser.open(f"{url}#job=../..&namespace=../../v1&search={MARKUP}")
    browser.expect("#job", "There is no such job")
    paths = "return performance.getEntriesByType('resource').map((e) => new URL(e.name).pathname)"
    assert [path for path in browser.run(paths) if not path.startswith("/ui/")] == []


def test_a_refresh_keeps_the_scroll_position_the_filter_and_the_open_job(sandbox, browser):
    browser.open(f"{serve(sandbox, *long_line(39))}#search=job&moreJobs=2", height=400)
    browser.click_link("job-30")
    browser.expect("#job", "Why it waits")
    browser.run("document.getElementById('job').scrollTop = 60")
    browser.run("document.querySelector('[data-key=\"default/job-30\"]').wasHere = true")
    where = "return [scrollY, document.getElementById('job').scrollTop, location.hash]"
    before, updated = browser.run(where), browser.text("#freshness")
    assert before[0] > 500

    assert wait_for(lambda: browser.text("#freshness") != updated), "it never refreshed by itself"
    assert browser.run(where) == [before[0], 60, before[2]]
    assert browser.run("return document.querySelector('[data-key=\"default/job-30\"]').wasHere")
    assert browser.find("#search").get_attribute("value") == "job"
    assert "holder" not in browser.text("#jobs")
    browser.find("#close-job").click()
    eventually(lambda: browser.run(where)[2], "#search=job&moreJobs=2")
    assert browser.run(where)[0] == before[0]


def test_an_empty_cluster_and_an_empty_search_say_so(sandbox, browser):
    browser.open(serve(sandbox, queue("only")))
    browser.expect("main", "No jobs", "No nodes", "only")
    browser.find("#search").send_keys("nothing")
    browser.expect("main", "No job matches", "No queue matches")
    browser.find("#search").send_keys(" a b c d e f g h")
    browser.expect("#jobs", "Muster refused this", "more than 8 words")


def test_loading_and_a_server_that_is_down_are_shown_and_recovered_from(sandbox, browser):
    url = serve(sandbox, *long_line(2))
    browser.open(url)
    browser.expect("#jobs", "job-00")
    sandbox.processes["muster"].send_signal(signal.SIGSTOP)
    browser.click_link("job-00")
    browser.expect("#job", "Loading this job")
    sandbox.processes["muster"].send_signal(signal.SIGCONT)
    browser.expect("#job", "Why it waits")

    sandbox.kill("muster")
    browser.refresh_now()
    browser.expect("#banner", "Muster cannot be reached", "What you see is from", "min ago")
    browser.expect("#job", "this is old", "Why it waits")
    assert "job-01" in browser.text("#jobs")
    browser.find("#close-job").click()
    browser.click_link("Running")
    browser.expect("#jobs", "Muster cannot be reached")
    assert "job-01" not in browser.text("#jobs"), "the old rows are not the answer to this filter"

    serve(sandbox, *long_line(2))
    browser.refresh_now()
    browser.expect("#jobs", "holder")
    eventually(lambda: browser.text("#banner"), "")


def test_after_a_restart_with_a_new_certificate_the_page_offers_a_reload(sandbox, browser):
    (snapshot := sandbox.dir / "n.json").write_text(json.dumps(gpu_node("n")))
    address = f"127.0.0.1:{sandbox.muster_port}"

    def restart():
        sandbox.spawn("self", MUSTER, "serve", "--listen", address, "--snapshot", snapshot)
        sandbox.await_start("self", lambda: sandbox.log("self").count("loaded") > before)

    before = 0
    restart()
    browser.open(f"https://{address}/ui#search=n")
    browser.expect("#nodes", "8 idle")
    browser.run("window.wasHere = true")
    sandbox.kill("self")
    browser.refresh_now()
    browser.expect("#banner", "new self-signed certificate")
    # This browser accepts any certificate, so the page must not find Muster back by itself.
    browser.run("window.fetch = () => Promise.reject(new TypeError())")
    before = 1
    restart()
    browser.find("#banner button").click()
    eventually(lambda: (browser.run("return window.wasHere"), browser.text("#banner")), (None, ""))
    browser.expect("#nodes", "8 idle")
    assert browser.driver.current_url.endswith("#search=n")


def test_the_page_says_when_musters_own_cache_is_stale(lab, browser):
    lab.create(gpu_node("n"))
    browser.open(start(lab, "--kubeconfig", lab.kubeconfig))
    browser.expect("#nodes", "8 idle")
    assert browser.text("#banner") == ""
    lab.plane.kill("apiserver")
    eventually(lambda: lab.view("/readyz")["stale"], True)
    browser.refresh_now()
    browser.expect("#banner", "This may be stale", "lost its watch", "s ago")
    lab.plane.start_apiserver()


def test_a_large_cluster_makes_a_small_page(sandbox, browser):
    nodes = [gpu_node(f"n{i}", labels={"example.com/rack": f"r{i // 40}"}) for i in range(5000)]
    pods = [gpu_pod(f"job-{i}", labels={QUEUE: "q"}) for i in range(10_000)]
    holder = gpu_pod("holder", 8, labels={QUEUE: "q"}, nodeName="n0")
    browser.open(serve(sandbox, *nodes, queue("q", capability={GPU: "8"}), holder, *pods))
    browser.expect("#jobs", "Showing 10 of 10,001")
    browser.expect("#nodes", "Showing 200 of 5,000", "39,992 of 40,000 idle")
    assert browser.run("return document.querySelectorAll('*').length") < 3500
    browser.find("#jobs .more a").click()
    browser.expect("#jobs", "Showing 20 of 10,001")
    browser.find("#search").send_keys("job-9876")
    eventually(lambda: browser.texts("#jobs tbody a"), ["job-9876"])


def test_with_a_client_ca_the_page_and_its_data_need_a_certificate(sandbox):
    sandbox.serve(gpu_node("n"))
    for path in ("/ui", "/ui/", "/ui/pages/main.js", "/ui/musternodes", "/v1/jobs"):
        assert (sandbox.ask(path)[0], sandbox.ask(path, certificate=False)[0]) == (200, 401), path
