// Keeps the page in step with its address and with the server.

import { Feed, jobListPath, openJobPath, quotaPath, someJobsPath } from "./api.js";
import { byId, show } from "./dom.js";
import { jobDetails } from "./job.js";
import { jobSection } from "./jobs.js";
import { nodeSection } from "./nodes.js";
import { currentPlace, linkTo } from "./place.js";
import { queueSection } from "./queues.js";
import { freshness, summary } from "./summary.js";
import { timelineSection } from "./timeline.js";
import { usageSection } from "./usage.js";

const REFRESH_MS = 5000;
const TYPING_MS = 200;
const FIRST_IN_LINE = 8;

const feeds = {
  jobs: /** @type {Feed<List<Job>>} */ (new Feed()),
  waiting: /** @type {Feed<List<Job>>} */ (new Feed()),
  running: /** @type {Feed<List<Job>>} */ (new Feed()),
  queues: /** @type {Feed<List<Queue>>} */ (new Feed()),
  nodes: /** @type {Feed<List<ClusterNode>>} */ (new Feed()),
  coming: /** @type {Feed<List<Job>>} */ (new Feed()),
  quotas: /** @type {Feed<List<Queue>>} */ (new Feed()),
  reservations: /** @type {Feed<List<Reservation>>} */ (new Feed()),
  job: /** @type {Feed<Job>} */ (new Feed()),
};
const dialog = /** @type {HTMLDialogElement} */ (byId("job"));
const search = /** @type {HTMLInputElement} */ (byId("search"));
const namespace = /** @type {HTMLInputElement} */ (byId("namespace"));
let drawAsked = false;
let typing = 0;

/** @returns {void} */
function draw() {
  const place = currentPlace();
  const { jobs, waiting, running, coming, queues, quotas, nodes, reservations, job } = feeds;
  const { status, banner } = freshness([jobs, queues, nodes].map((feed) => feed.reading));
  show(byId("freshness"), status);
  show(byId("banner"), banner);
  show(byId("summary"), ...summary(nodes.reading, waiting.reading, running.reading, place));
  show(byId("jobs"), ...jobSection(jobs.reading, place));
  show(byId("queues"), ...queueSection(queues.reading, quotas.reading, place));
  show(byId("timeline"), ...timelineSection(waiting.reading, reservations.reading, place));
  show(byId("usage"), ...usageSection((queues.reading.value ?? quotas.reading.value)?.items ?? []));
  show(byId("nodes"), ...nodeSection(nodes.reading, coming.reading, place));
  document.title = place.job ? `${place.job} · Muster` : "Muster";
  if (place.job) show(byId("job-body"), ...jobDetails(job.reading, place));
  if (place.job && !dialog.open) dialog.showModal();
  if (!place.job && dialog.open) dialog.close();
}

/**
 * Answers that come together are drawn once.
 * @returns {void}
 */
function drawSoon() {
  if (drawAsked) return;
  drawAsked = true;
  requestAnimationFrame(() => {
    drawAsked = false;
    draw();
  });
}

/**
 * Reads what the address now asks for.
 * @param {boolean} everything also what it asked for before
 * @returns {void}
 */
function load(everything) {
  const place = currentPlace();
  /** @type {[Feed<unknown>, string][]} */
  const aims = [
    [feeds.job, openJobPath(place)],
    [feeds.jobs, jobListPath(place)],
    [feeds.waiting, someJobsPath(place, { "status.state": "Waiting" }, FIRST_IN_LINE)],
    [feeds.running, someJobsPath(place, { "status.state": "Running" }, 1)],
    [feeds.coming, someJobsPath(place, { "status.wait.rule": "nodes-coming" }, FIRST_IN_LINE)],
    [feeds.quotas, quotaPath(place)],
    [feeds.reservations, "musterreservations"],
    [feeds.queues, "musterqueues?brief=true"],
    [feeds.nodes, "musternodes?brief=true"],
  ];
  for (const [feed, path] of aims) {
    const moved = feed.aim(path);
    // A list keeps its rows until the new ones come, so that the page does not jump.
    if (moved && (feed === feeds.job || feed === feeds.quotas)) feed.forget();
    if (moved || everything) void feed.refresh(moved).then(drawSoon);
  }
}

/** @returns {void} */
function followAddress() {
  const place = currentPlace();
  search.value = place.search;
  namespace.value = place.namespace;
  load(false);
  draw();
}

/**
 * Each key that is typed must not become a step of the browser's history.
 * @returns {void}
 */
function followTyping() {
  const typed = { search: search.value, namespace: namespace.value.trim(), moreJobs: "" };
  history.replaceState(null, "", linkTo(currentPlace(), typed));
  load(false);
  draw();
}

for (const input of [search, namespace]) {
  input.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(followTyping, TYPING_MS);
  });
}
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !dialog.open && !(event.target instanceof HTMLInputElement)) {
    event.preventDefault();
    search.focus();
  }
});
byId("close-job").addEventListener("click", () => dialog.close());
dialog.addEventListener("click", (event) => {
  if (event.clientX < dialog.getBoundingClientRect().left && event.target === dialog)
    dialog.close();
});
dialog.addEventListener("close", () => {
  const place = currentPlace();
  if (place.job && !dialog.open) location.hash = linkTo(place, { job: "", kind: "" });
});
// On a narrow screen the jobs that a queue chooses are out of sight.
byId("queues").addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.closest("h3 a")) {
    byId("jobs").scrollIntoView();
  }
});
byId("banner").addEventListener("click", (event) => {
  if (event.target instanceof HTMLButtonElement) location.reload();
});
addEventListener("hashchange", followAddress);
// A page that nobody looks at asks the server nothing.
document.addEventListener("visibilitychange", () => document.hidden || load(true));
setInterval(() => document.hidden || load(true), REFRESH_MS);
followAddress();
