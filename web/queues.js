// The tree of queues, each as bars against its limits. Those that borrow most come first.

import { el } from "./dom.js";
import { amountOf, amountText, number } from "./format.js";
import { absence, bar, legend, more, notice, tag } from "./parts.js";
import { isFound, linkTo, rowsToShow } from "./place.js";

const FIRST_QUEUES = 25;
const DEEPEST_INDENT = 4;

/** @typedef {(resource: string, status: Queue["status"]) => number} Scale the length of a whole bar */

/**
 * @param {Reading<List<Queue>>} reading
 * @param {Reading<List<Queue>>} quotas those of the chosen namespace, for a reader with no more
 * @param {Place} place
 * @returns {Child[]}
 */
export function queueSection(reading, quotas, place) {
  const title = el("h2", {}, "Queues");
  const advice = "An administrator can give you the role muster-queue-reader.";
  const own = reading.failure?.status === 403 ? quotas.value?.items : undefined;
  const all = reading.value?.items ?? (own?.length ? own : undefined);
  if (!all) return [el("header", {}, title), absence(reading, "queues", advice)];
  const found = byBorrowing(all).filter((queue) => isFound(place, queue.metadata.name));
  if (found.length === 0) {
    return [
      el("header", {}, title),
      all.length > 0 ? notice("No queue matches") : notice("No queues", "No pod has a quota."),
    ];
  }
  const shown = found.slice(0, rowsToShow(FIRST_QUEUES, place.moreQueues));
  const meanings = { used: "used", borrowed: "borrowed", promised: "promised", mark: "deserved" };
  const scale = scaleFor(shown);
  return [
    el("header", {}, title, legend(meanings)),
    el("ul", { class: "queues" }, ...shown.map((queue) => queueRow(queue, scale, place))),
    more(place, "moreQueues", shown.length, found.length),
    own &&
      el("p", { class: "more" }, `You may not see queues here but this namespace's. ${advice}`),
  ];
}

/**
 * Keeps the tree, and orders siblings by the largest borrower that each is or has below it.
 * @param {Queue[]} queues each before its children
 * @returns {Queue[]}
 */
function byBorrowing(queues) {
  /** @typedef {{queue: Queue, most: number, children: Branch[]}} Branch */
  /** @type {Branch[]} */
  const roots = [];
  /** @type {Branch[]} */
  const line = [];
  for (const queue of queues) {
    line.length = Math.min(line.length, queue.status.depth);
    /** @type {Branch} */
    const branch = { queue, most: 0, children: [] };
    (line.at(-1)?.children ?? roots).push(branch);
    line.push(branch);
    for (const level of line) level.most = Math.max(level.most, queue.status.acceleratorsBorrowed);
  }
  /** @type {(branches: Branch[]) => Queue[]} */
  const flatten = (branches) =>
    branches
      .sort((a, b) => b.most - a.most)
      .flatMap((each) => [each.queue, ...flatten(each.children)]);
  return flatten(roots);
}

/**
 * @param {string} resource
 * @param {Queue["status"]} status
 * @returns {boolean}
 */
function isAccelerator(resource, status) {
  return status.accelerators?.includes(resource.split("@")[0] ?? "") ?? false;
}

/**
 * All accelerators share one scale, and each other resource has its own.
 * @param {Queue[]} queues
 * @returns {Scale}
 */
function scaleFor(queues) {
  /** @type {(resource: string, status: Queue["status"]) => string} */
  const keyOf = (resource, status) => (isAccelerator(resource, status) ? "" : resource);
  /** @type {Map<string, number>} */
  const largest = new Map();
  for (const { status } of queues) {
    for (const resource of resourcesOf(status)) {
      const amounts = [status.used, status.deserved, status.capability].map((each) =>
        amountOf(each?.[resource]),
      );
      const key = keyOf(resource, status);
      largest.set(key, Math.max(largest.get(key) ?? 0, ...amounts));
    }
  }
  return (resource, status) => largest.get(keyOf(resource, status)) ?? 0;
}

/**
 * Its accelerators, the most borrowed first, and then what else its limits name. Else its CPUs.
 * @param {Queue["status"]} status
 * @returns {string[]}
 */
function resourcesOf(status) {
  const names = [
    ...new Set([
      ...(status.accelerators ?? []),
      ...Object.keys({ ...status.capability, ...status.deserved }),
    ]),
  ];
  /** @type {(name: string) => number} */
  const rank = (name) => (isAccelerator(name, status) ? amountOf(status.borrowed?.[name]) : -1);
  return names.length > 0 ? names.sort().sort((a, b) => rank(b) - rank(a)) : ["cpu"];
}

/**
 * @param {Queue} queue
 * @param {Scale} scale
 * @param {Place} place
 * @returns {HTMLElement}
 */
function queueRow({ metadata: { name }, status }, scale, place) {
  const chosen = place.queue === name ? "true" : undefined;
  const link = el("a", { href: linkTo(place, { queue: name }), "aria-current": chosen }, name);
  const models = Object.entries(status.acceleratorsByModel ?? {}).sort(([, a], [, b]) => b - a);
  return el(
    "li",
    { "data-key": name, style: `--depth: ${Math.min(status.depth, DEEPEST_INDENT)}` },
    el(
      "div",
      { class: "line" },
      el(
        "h3",
        {},
        status.hasChildren ? name : link,
        " ",
        status.state !== "Open" && tag(status.state.toLowerCase()),
      ),
      el(
        "span",
        { class: "quiet" },
        `${number(status.jobsRunning)} running, ${number(status.jobsWaiting)} waiting`,
      ),
    ),
    status.message &&
      el("p", { class: "why" }, !status.valid && tag("not valid"), " ", status.message),
    status.heldBackBy && el("p", { class: "why" }, tag("held back"), ` by ${status.heldBackBy}`),
    ...resourcesOf(status).map((resource) => usage(status, resource, scale(resource, status))),
    models.length > 0 &&
      el(
        "p",
        { class: "quiet" },
        `on ${models.map(([model, count]) => `${number(count)} ${model}`).join(", ")}`,
      ),
  );
}

/**
 * @param {Queue["status"]} status
 * @param {string} resource
 * @param {number} whole
 * @returns {HTMLElement}
 */
function usage(status, resource, whole) {
  /** @type {(amounts: Quantities | undefined) => number | undefined} */
  const stated = (amounts) =>
    amounts?.[resource] === undefined ? undefined : amountOf(amounts[resource]);
  /** @type {(amount: number) => string} */
  const text = (amount) => amountText(resource, amount);
  const deserved = stated(status.deserved);
  const limit = stated(status.capability);
  const promised = stated(status.promised) ?? 0;
  const held = (stated(status.used) ?? 0) - promised;
  const borrowed = isAccelerator(resource, status)
    ? (stated(status.borrowed) ?? 0)
    : Math.max(held - (deserved ?? held), 0);
  const room = Math.max((limit ?? 0) - held - promised, 0);
  const notes = [
    borrowed > 0 && `borrows ${text(borrowed)}`,
    promised > 0 && `${text(promised)} promised`,
    deserved !== undefined && `deserves ${text(deserved)}`,
  ];
  return el(
    "div",
    { class: "usage", "data-key": resource },
    (limit !== undefined || deserved !== undefined || isAccelerator(resource, status)) &&
      bar(whole, { used: held - borrowed, borrowed, promised, room }, deserved),
    el(
      "p",
      { class: "line" },
      el(
        "span",
        {},
        el("strong", {}, text(held)),
        limit === undefined ? " " : ` of ${text(limit)} `,
        el("span", { class: "quiet" }, resource),
        " ",
        limit !== undefined && room === 0 && tag(held > limit ? "over its limit" : "at its limit"),
      ),
      el("span", { class: "quiet" }, notes.filter(Boolean).join(", ")),
    ),
  );
}
