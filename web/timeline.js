// What is to come: Reservations, and the expected starts of the first jobs in line.

import { el } from "./dom.js";
import { clock, counted, span, until } from "./format.js";
import { notice, tag } from "./parts.js";
import { linkToJob } from "./place.js";

const MOST_RESERVATIONS = 8;
const HOUR_MS = 3_600_000;

/** @typedef {{key: string, kind: string, from: number, to: number, name: Child[], when: string}} Happening */

/**
 * @param {Reading<List<Job>>} waiting
 * @param {Reading<List<Reservation>>} reservations
 * @param {Place} place
 * @returns {Child[]}
 */
export function timelineSection(waiting, reservations, place) {
  const title = el("h2", {}, "Coming up");
  const windows = (reservations.value?.items ?? [])
    .flatMap(windowOf)
    .sort((a, b) => a.from - b.from);
  const starts = (waiting.value?.items ?? []).flatMap((job) => startOf(job, place));
  const all = [...windows.slice(0, MOST_RESERVATIONS), ...starts].sort((a, b) => a.from - b.from);
  if (all.length === 0) {
    return [
      el("header", {}, title),
      notice("Nothing is planned", "No Reservation or expected start is in view."),
    ];
  }
  const now = Date.now();
  // One long Reservation must not squeeze the rest into a corner.
  const lastStart = Math.max(...all.map(({ from }) => from - now), HOUR_MS);
  const length = Math.max(
    Math.min(Math.max(...all.map(({ to }) => to - now)), 2 * lastStart),
    HOUR_MS,
  );
  /** @type {(time: number) => number} */
  const percent = (time) => Math.min(Math.max((100 * (time - now)) / length, 0), 100);
  const rows = all.map(({ key, kind, from, to, name, when }) =>
    el(
      "li",
      { "data-key": key },
      el("p", { class: "line" }, el("span", {}, ...name), el("span", { class: "quiet" }, when)),
      el(
        "div",
        { class: "bar", "aria-hidden": "true" },
        el("span", {
          class: kind,
          style: `margin-left: ${percent(from)}%; width: ${percent(to) - percent(from)}%`,
        }),
      ),
    ),
  );
  const later = windows.length - MOST_RESERVATIONS;
  return [
    el("header", {}, title),
    el("ul", {}, ...rows),
    el("p", { class: "line quiet" }, el("span", {}, "now"), el("span", {}, `in ${span(length)}`)),
    later > 0 && el("p", { class: "more" }, `And ${counted(later, "later Reservation")}.`),
  ];
}

/**
 * @param {Reservation} reservation
 * @returns {Happening[]} none if it has ended or is not valid
 */
function windowOf({ metadata, status: { phase, start, end, nodeCount, queues } }) {
  if (!start || !end || phase === "Invalid" || Date.parse(end) <= Date.now()) return [];
  const purpose = queues ? `for ${queues.join(", ")}` : "maintenance";
  return [
    {
      key: metadata.name,
      kind: "reserved",
      from: Date.parse(start),
      to: Date.parse(end),
      name: [el("strong", {}, metadata.name), " ", tag(purpose), ` ${counted(nodeCount, "node")}`],
      when: `${clock(start)} to ${clock(end)}`,
    },
  ];
}

/**
 * @param {Job} job
 * @param {Place} place
 * @returns {Happening[]} none if it has no expected start
 */
function startOf(job, place) {
  const { metadata, status } = job;
  const start = status.wait?.expectedStart;
  if (!start) return [];
  return [
    {
      key: `${metadata.namespace}/${metadata.name}`,
      kind: "used",
      from: Date.parse(start),
      to: Date.parse(status.wait?.expectedEnd ?? start),
      name: [
        el("a", { href: linkToJob(place, job) }, `${metadata.namespace}/${metadata.name}`),
        ` ${counted(status.accelerators, "GPU")}`,
      ],
      when: `starts ${until(start)}`,
    },
  ];
}
