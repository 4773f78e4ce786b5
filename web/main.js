// Keeps the page in step with its address and with the server.

import { Feed, jobCountPath, jobListPath, openJobPath } from "./api.js";
import { byId, show } from "./dom.js";
import { jobDetails } from "./job.js";
import { jobSection } from "./jobs.js";
import { nodeSection } from "./nodes.js";
import { currentPlace, linkTo } from "./place.js";
import { queueSection } from "./queues.js";
import { freshness, summary } from "./summary.js";

const REFRESH_MS = 5000;
const TYPING_MS = 200;

const feeds = {
  jobs: /** @type {Feed<List<Job>>} */ (new Feed()),
  waiting: /** @type {Feed<List<Job>>} */ (new Feed()),
  running: /** @type {Feed<List<Job>>} */ (new Feed()),
  queues: /** @type {Feed<List<Queue>>} */ (new Feed()),
  nodes: /** @type {Feed<List<ClusterNode>>} */ (new Feed()),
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
  const { jobs, waiting, running, queues, nodes, job } = feeds;
  const { status, banner } = freshness([jobs, queues, nodes].map((feed) => feed.reading));
  show(byId("freshness"), status);
  show(byId("banner"), banner);
  show(byId("summary"), ...summary(nodes.reading, waiting.reading, running.reading, place));
  show(byId("jobs"), ...jobSection(jobs.reading, place));
  show(byId("queues"), ...queueSection(queues.reading, place));
  show(byId("nodes"), ...nodeSection(nodes.reading, place));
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
    [feeds.waiting, jobCountPath(place, "Waiting")],
    [feeds.running, jobCountPath(place, "Running")],
    [feeds.queues, "musterqueues?brief=true"],
    [feeds.nodes, "musternodes?brief=true"],
  ];
  for (const [feed, path] of aims) {
    const moved = feed.aim(path);
    // A list keeps its rows until the new ones come, so that the page does not jump.
    if (moved && feed === feeds.job) feed.forget();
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
  if (place.job && !dialog.open) location.hash = linkTo(place, { job: "" });
});
addEventListener("hashchange", followAddress);
// A page that nobody looks at asks the server nothing.
document.addEventListener("visibilitychange", () => document.hidden || load(true));
setInterval(() => document.hidden || load(true), REFRESH_MS);
followAddress();
