// The tree of queues, each as bars against its limits.

import { el } from "./dom.js";
import { amountOf, number } from "./format.js";
import { absence, bar, legend, more, notice, tag } from "./parts.js";
import { isFound, linkTo, rowsToShow } from "./place.js";

const FIRST_QUEUES = 10;
const DEEPEST_INDENT = 4;

/**
 * @param {Reading<List<Queue>>} reading
 * @param {Place} place
 * @returns {Child[]}
 */
export function queueSection(reading, place) {
  const title = el("h2", {}, "Queues");
  if (!reading.value) {
    const advice = "An administrator can give you the role muster-queue-reader.";
    return [el("header", {}, title), absence(reading, "queues", advice)];
  }
  const all = reading.value.items;
  const found = all.filter((queue) => isFound(place, queue.metadata.name));
  if (found.length === 0) {
    return [
      el("header", {}, title),
      all.length > 0 ? notice("No queue matches") : notice("No queues", "No pod has a quota."),
    ];
  }
  const shown = found.slice(0, rowsToShow(FIRST_QUEUES, place.moreQueues));
  return [
    el("header", {}, title, legend({ used: "used", borrowed: "borrowed", mark: "deserved" })),
    el("ul", { class: "queues" }, ...shown.map((queue) => queueRow(queue, place))),
    more(place, "moreQueues", shown.length, found.length),
  ];
}

/**
 * Those that its limits name. If they name none, its accelerators, or else its CPUs.
 * @param {Queue["status"]} status
 * @returns {string[]}
 */
function resourcesOf({ capability, deserved, accelerators }) {
  const limited = Object.keys({ ...capability, ...deserved }).sort();
  return [limited, accelerators ?? []].find((names) => names.length > 0) ?? ["cpu"];
}

/**
 * @param {Queue} queue
 * @param {Place} place
 * @returns {HTMLElement}
 */
function queueRow({ metadata: { name }, status }, place) {
  const isLeaf = !status.hasChildren;
  return el(
    "li",
    { "data-key": name, style: `--depth: ${Math.min(status.depth, DEEPEST_INDENT)}` },
    el(
      "div",
      { class: "line" },
      el("h3", {}, isLeaf ? el("a", { href: linkTo(place, { queue: name }) }, name) : name),
      el(
        "span",
        { class: "quiet" },
        `${number(status.jobsRunning)} running, ${number(status.jobsWaiting)} waiting`,
      ),
    ),
    status.message &&
      el("p", { class: "why" }, !status.valid && tag("not valid"), " ", status.message),
    ...resourcesOf(status).map((resource) => usage(status, resource)),
  );
}

/**
 * @param {Queue["status"]} status
 * @param {string} resource
 * @returns {HTMLElement}
 */
function usage(status, resource) {
  const deservedText = status.deserved?.[resource];
  const limitText = status.capability?.[resource];
  const usedText = status.used?.[resource] ?? "0";
  const used = amountOf(usedText);
  const deserved = deservedText === undefined ? undefined : amountOf(deservedText);
  const borrowed = Math.max(used - (deserved ?? used), 0);
  const whole = Math.max(used, deserved ?? 0, amountOf(limitText));
  const full = limitText !== undefined && used >= amountOf(limitText);
  return el(
    "div",
    { class: "usage", "data-key": resource },
    (limitText ?? deservedText) && bar(whole, { used: used - borrowed, borrowed }, deserved),
    el(
      "p",
      { class: "line" },
      el(
        "span",
        {},
        el("strong", {}, usedText),
        limitText === undefined ? " " : ` of ${limitText} `,
        el("span", { class: "quiet" }, resource),
        " ",
        full && tag("at its limit"),
      ),
      deservedText && el("span", { class: "quiet" }, `deserves ${deservedText}`),
    ),
  );
}
