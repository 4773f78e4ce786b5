// The nodes by domain, so that idle GPUs stand out.

import { el } from "./dom.js";
import { amountOf, counted, number } from "./format.js";
import { absence, bar, choice, legend, more, notice, tag } from "./parts.js";
import { isFound, rowsToShow } from "./place.js";

const FIRST_NODES = 200;
const BY_NAME = new Intl.Collator("en", { numeric: true });

/** @typedef {{all: number, used: number, reserved: number, idle: number}} Gpus */

/**
 * A reservation may wait for GPUs that are still used. Those count as used.
 * @param {ClusterNode[]} nodes
 * @returns {Gpus}
 */
export function gpusOf(nodes) {
  const sum = { all: 0, used: 0, reserved: 0, idle: 0 };
  for (const { status } of nodes) {
    const { all, used, free } = status.accelerators;
    sum.all += all;
    sum.used += Math.min(used, all);
    sum.reserved += Math.max(all - used - free, 0);
    sum.idle += free;
  }
  return sum;
}

/**
 * @param {ClusterNode[]} nodes
 * @param {"domain" | "model"} key
 * @returns {[string, ClusterNode[]][]} by name, and those with none last
 */
function groupedBy(nodes, key) {
  /** @type {Map<string, ClusterNode[]>} */
  const groups = new Map();
  for (const node of nodes) {
    const name = node.status[key] ?? "";
    const group = groups.get(name);
    if (group) group.push(node);
    else groups.set(name, [node]);
  }
  return [...groups].sort(([a], [b]) => Number(!a) - Number(!b) || BY_NAME.compare(a, b));
}

/**
 * @param {Reading<List<ClusterNode>>} reading
 * @param {Place} place
 * @returns {Child[]}
 */
export function nodeSection(reading, place) {
  const title = el("h2", {}, "Nodes");
  if (!reading.value) {
    const advice = "An administrator can give you the role muster-queue-reader.";
    return [el("header", {}, title), absence(reading, "nodes", advice)];
  }
  const all = reading.value.items;
  const heading = el(
    "header",
    {},
    title,
    legend({ used: "used", reserved: "reserved", idle: "idle" }),
    choice(place, "idle", "Use", { All: "", "With idle GPUs": "true" }),
  );
  const found = all.filter(
    ({ metadata, status }) =>
      (!place.idle || status.accelerators.free > 0) &&
      isFound(place, metadata.name, status.model, status.domain),
  );
  if (found.length === 0) {
    return [heading, notice(all.length > 0 ? "No node matches" : "No nodes")];
  }
  const shown = Math.min(found.length, rowsToShow(FIRST_NODES, place.moreNodes));
  return [
    heading,
    modelTotals(found),
    el("div", { class: "domains" }, ...domains(found, shown)),
    more(place, "moreNodes", shown, found.length),
  ];
}

/**
 * @param {ClusterNode[]} nodes
 * @returns {HTMLElement}
 */
function modelTotals(nodes) {
  const totals = groupedBy(nodes, "model").map(([model, alike]) => {
    const { all, idle } = gpusOf(alike);
    const figures = el("strong", {}, `${number(idle)} of ${number(all)} idle`);
    return all > 0 && el("li", { "data-key": model }, `${model || "No model label"} `, figures);
  });
  return el("ul", { class: "models" }, ...totals);
}

/**
 * @param {ClusterNode[]} nodes
 * @param {number} most how many nodes to draw
 * @returns {HTMLElement[]}
 */
function domains(nodes, most) {
  const drawn = [];
  const groups = groupedBy(nodes, "domain");
  let left = most;
  for (const [name, members] of groups) {
    if (left <= 0) break;
    const { all, idle } = gpusOf(members);
    const size = all > 0 ? `${counted(idle, "GPU")} idle` : counted(members.length, "node");
    members.sort((a, b) => BY_NAME.compare(a.metadata.name, b.metadata.name));
    drawn.push(
      el(
        "section",
        { "data-key": name, class: members.length > 8 || !name ? "wide" : undefined },
        el(
          "div",
          { class: "line" },
          el("h3", {}, name || (groups.length > 1 ? "In no domain" : "All nodes")),
          el("span", { class: "quiet" }, size),
        ),
        el("ul", {}, ...members.slice(0, left).map(nodeTile)),
      ),
    );
    left -= members.length;
  }
  return drawn;
}

/**
 * @param {ClusterNode} node
 * @returns {HTMLElement}
 */
function nodeTile(node) {
  const { metadata, status } = node;
  const { all, used, reserved, idle } = gpusOf([node]);
  const cpus = amountOf(status.allocatable?.cpu);
  const freeCpus = amountOf(status.free?.cpu);
  const words = [
    idle > 0 && `${number(idle)} idle`,
    reserved > 0 && `${number(reserved)} reserved`,
  ].filter(Boolean);
  return el(
    "li",
    {
      "data-key": metadata.name,
      class: idle > 0 ? "has-idle" : undefined,
      title: [status.model, counted(status.jobs, "job")].filter(Boolean).join(", "),
    },
    el("strong", {}, metadata.name),
    all > 0 ? bar(all, { used, reserved, idle }) : bar(cpus, { cpu: cpus - freeCpus }),
    el("span", {}, all > 0 ? words.join(", ") || "full" : `${counted(freeCpus, "CPU")} free`),
    !status.schedulable && tag("cordoned"),
    status.exclusive && tag("exclusive"),
    status.dedicated && tag("dedicated"),
  );
}
