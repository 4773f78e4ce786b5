// The list of jobs: the line first, and then what runs.

import { totalOf } from "./api.js";
import { el } from "./dom.js";
import { number, since, span, until } from "./format.js";
import { absence, choice, more, notice, stateBadge, tag } from "./parts.js";
import { linkTo } from "./place.js";

const COLUMNS = ["Place", "Job", "State", "Pods", "GPUs", "Starts"];

/**
 * @param {Reading<List<Job>>} reading
 * @param {Place} place
 * @returns {Child[]}
 */
export function jobSection(reading, place) {
  const heading = el(
    "header",
    {},
    el("h2", {}, "Jobs"),
    place.queue &&
      el(
        "a",
        { class: "tag", href: linkTo(place, { queue: "" }), title: "Show every queue" },
        `queue ${place.queue} ×`,
      ),
    choice(place, "state", "State", { All: "", Waiting: "Waiting", Running: "Running" }),
  );
  const list = reading.value;
  if (!list) {
    const advice = place.namespace
      ? `Your role does not allow listing musterjobs in the namespace ${place.namespace}.`
      : "Your role does not cover the whole cluster. Type your namespace above.";
    return [heading, absence(reading, "jobs", advice)];
  }
  if (list.items.length === 0) {
    const filtered = place.search || place.namespace || place.queue || place.state;
    return [
      heading,
      filtered
        ? notice("No job matches", el("a", { href: "#all" }, "Clear the filters"))
        : notice("No jobs", "Nothing runs or waits."),
    ];
  }
  const table = el(
    "table",
    {},
    el("thead", {}, el("tr", {}, ...COLUMNS.map((name) => el("th", { scope: "col" }, name)))),
    el("tbody", {}, ...list.items.map((job) => jobRow(job, place))),
  );
  return [heading, table, more(place, "moreJobs", list.items.length, totalOf(list))];
}

/**
 * @param {Job} job
 * @param {Place} place
 * @returns {HTMLElement}
 */
function jobRow({ metadata, status }, place) {
  const key = `${metadata.namespace}/${metadata.name}`;
  const { running = 0, starting = 0, waiting = 0 } = status.pods ?? {};
  const wait = status.wait;
  const inQueue = status.queue && status.queue !== metadata.namespace && ` · queue ${status.queue}`;
  const age = since(running > 0 ? status.startedAt : metadata.creationTimestamp);
  const why = wait?.reason ?? (status.state === "Evicted" ? evictionWords(status) : undefined);
  return el(
    "tr",
    { "data-key": key },
    el("td", { class: "place" }, wait?.placeInLine !== undefined && number(wait.placeInLine)),
    el(
      "th",
      { scope: "row" },
      el("a", { href: linkTo(place, { job: key }) }, metadata.name),
      " ",
      el("span", { class: "quiet" }, metadata.namespace, inQueue),
      " ",
      status.backfilled && tag("backfilled", "It borrows room that is kept for a waiting job."),
      why && el("p", { class: "why" }, why),
    ),
    el(
      "td",
      {},
      stateBadge(status.state),
      running + starting + waiting > 0 && el("p", { class: "quiet" }, age),
    ),
    el("td", { "data-label": "Pods" }, `${running}/${running + starting + waiting}`),
    el("td", { "data-label": "GPUs" }, number(status.accelerators)),
    el("td", { "data-label": wait && "Starts" }, ...outlook(status)),
  );
}

/**
 * @param {Job["status"]} status
 * @returns {string}
 */
function evictionWords({ lastEviction }) {
  return lastEviction ? `evicted ${since(lastEviction.at)} ago (${lastEviction.cause})` : "";
}

/**
 * @param {Job["status"]} status
 * @returns {Child[]}
 */
function outlook({ wait, limitEndsAt }) {
  if (wait?.expectedStart) return [el("strong", {}, until(wait.expectedStart))];
  if (wait) return [el("span", { class: "quiet" }, "not known")];
  if (!limitEndsAt) return [];
  const left = Date.parse(limitEndsAt) - Date.now();
  return [el("span", { class: "quiet" }, left > 0 ? `${span(left)} left` : "past its limit")];
}
