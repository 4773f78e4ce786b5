// The list of jobs: the line first, and then what runs.

import { totalOf } from "./api.js";
import { el } from "./dom.js";
import { number, since, span, until } from "./format.js";
import { absence, choice, more, notice, stateBadge, tag } from "./parts.js";
import { linkTo, linkToJob } from "./place.js";

const COLUMNS = ["Place", "Job", "State", "Pods", "GPUs", "Starts"];
const STATES = ["Waiting", "Running", "Held", "Stuck", "Evicted", "Ended"];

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
    choice(place, "state", "State", {
      All: "",
      ...Object.fromEntries(STATES.map((each) => [each, each])),
    }),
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
function jobRow(job, place) {
  const { metadata, status } = job;
  const key = `${metadata.namespace}/${metadata.name}`;
  const { running = 0, starting = 0, waiting = 0, stuck = 0 } = status.pods ?? {};
  const wanted = running + starting + waiting + stuck;
  const wait = status.wait;
  const inQueue = status.queue && status.queue !== metadata.namespace && ` · queue ${status.queue}`;
  const age = since(running > 0 ? status.startedAt : metadata.creationTimestamp);
  const byUser = status.user && status.user !== "unknown" && ` · ${status.user}`;
  const why = wait?.reason ?? endWords(status);
  return el(
    "tr",
    { "data-key": key },
    el("td", { class: "place" }, wait?.placeInLine !== undefined && number(wait.placeInLine)),
    el(
      "th",
      { scope: "row" },
      el("a", { href: linkToJob(place, job) }, metadata.name),
      " ",
      el("span", { class: "quiet" }, metadata.namespace, inQueue, byUser),
      " ",
      status.backfilled && tag("backfilled", "It borrows room that is kept for a waiting job."),
      status.suspended && tag("suspended", "It has no pods until its turn is near."),
      why && el("p", { class: "why" }, why),
    ),
    el("td", {}, stateBadge(status.state), wanted > 0 && el("p", { class: "quiet" }, age)),
    el("td", { "data-label": "Pods" }, `${running}/${wanted}`),
    el("td", { "data-label": "GPUs" }, number(status.accelerators)),
    el("td", { "data-label": wait && "Starts" }, ...outlook(status)),
  );
}

/**
 * @param {Job["status"]} status
 * @returns {string}
 */
export function endWords({ state, lastEviction, pods, failure }) {
  if (state === "Evicted" && lastEviction) {
    return `evicted ${since(lastEviction.at)} ago (${lastEviction.cause})`;
  }
  const counts = `${pods?.succeeded ?? 0} succeeded, ${pods?.failed ?? 0} failed`;
  return state === "Ended" ? `${counts}${failure ? `: ${failure}` : ""}` : "";
}

/**
 * @param {Job["status"]} status
 * @returns {Child[]}
 */
function outlook({ state, wait, limitEndsAt }) {
  if (wait?.expectedStart) return [el("strong", {}, until(wait.expectedStart))];
  if (wait?.never) return [el("strong", {}, "never")];
  if (wait) return state === "Waiting" ? [el("span", { class: "quiet" }, "not known")] : [];
  if (!limitEndsAt) return [];
  const left = Date.parse(limitEndsAt) - Date.now();
  return [el("span", { class: "quiet" }, left > 0 ? `${span(left)} left` : "past its limit")];
}
