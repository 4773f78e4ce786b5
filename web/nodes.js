// The nodes by domain, so that idle GPUs stand out.

import { el } from "./dom.js";
import { amountOf, counted, number } from "./format.js";
import { absence, bar, choice, legend, more, notice, tag } from "./parts.js";
import { isFound, linkTo, linkToJob, rowsToShow } from "./place.js";

const FIRST_NODES = 200;
const BY_NAME = new Intl.Collator("en", { numeric: true });

/** @typedef {{all: number, used: number, reserved: number, idle: number, unusable: number}} Gpus */

/**
 * A reservation may wait for GPUs that are still used. Those count as used.
 * @param {ClusterNode[]} nodes
 * @returns {Gpus}
 */
export function gpusOf(nodes) {
  const sum = { all: 0, used: 0, reserved: 0, idle: 0, unusable: 0 };
  for (const { status } of nodes) {
    const { all, used, free, unusable = 0 } = status.accelerators;
    sum.all += all;
    sum.used += Math.min(used, all);
    sum.reserved += Math.max(all - used - free - unusable, 0);
    sum.unusable += unusable;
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
 * @param {Reading<List<Job>>} coming the jobs whose nodes are on their way
 * @param {Place} place
 * @returns {Child[]}
 */
export function nodeSection(reading, coming, place) {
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
    legend({ used: "used", reserved: "reserved", idle: "idle", unusable: "unusable" }),
    choice(place, "idle", "Use", { All: "", "With idle GPUs": "true" }),
  );
  const found = all.filter(({ metadata, status }) =>
    isFound(place, metadata.name, status.model, status.domain),
  );
  const wanted = found.filter((node) => isWanted(node, place)).length;
  const shown = Math.min(wanted, rowsToShow(FIRST_NODES, place.moreNodes));
  return [
    heading,
    modelTotals(found),
    onTheirWay(coming.value?.items ?? [], place),
    wanted === 0 && notice(all.length > 0 ? "No node matches" : "No nodes"),
    el("div", { class: "domains" }, ...domains(found, shown, place)),
    more(place, "moreNodes", shown, wanted),
  ];
}

/**
 * @param {ClusterNode} node
 * @param {Place} place
 * @returns {boolean}
 */
function isWanted(node, place) {
  return !place.idle || node.status.accelerators.free > 0;
}

/**
 * @param {Job[]} jobs
 * @param {Place} place
 * @returns {Child}
 */
function onTheirWay(jobs, place) {
  const links = jobs.flatMap((job, index) => [
    index > 0 && ", ",
    el("a", { href: linkToJob(place, job) }, `${job.metadata.namespace}/${job.metadata.name}`),
    ` (${counted(job.status.accelerators, "GPU")})`,
  ]);
  return jobs.length > 0 && el("p", { class: "coming" }, "Nodes are on their way for ", ...links);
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
 * Whoever looks for idle GPUs gets the domains with most of them first.
 * @param {ClusterNode[]} nodes
 * @param {number} most how many nodes to draw
 * @param {Place} place
 * @returns {HTMLElement[]}
 */
function domains(nodes, most, place) {
  const drawn = [];
  const groups = groupedBy(nodes, "domain").map(([name, whole]) => ({
    name,
    whole,
    ...gpusOf(whole),
  }));
  if (place.idle) groups.sort((a, b) => b.idle - a.idle);
  let left = most;
  for (const { name, whole, all, idle } of groups) {
    const members = whole.filter((node) => isWanted(node, place));
    if (left <= 0 || members.length === 0) break;
    const size = all > 0 ? `${counted(idle, "GPU")} idle` : counted(members.length, "node");
    members.sort((a, b) => BY_NAME.compare(a.metadata.name, b.metadata.name));
    if (place.idle) members.sort((a, b) => b.status.accelerators.free - a.status.accelerators.free);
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
        el("ul", {}, ...members.slice(0, left).map((node) => nodeTile(node, place))),
      ),
    );
    left -= members.length;
  }
  return drawn;
}

/**
 * @param {ClusterNode} node
 * @param {Place} place
 * @returns {HTMLElement}
 */
function nodeTile(node, place) {
  const { metadata, status } = node;
  const { all, used, reserved, idle, unusable } = gpusOf([node]);
  const cpus = amountOf(status.allocatable?.cpu);
  const freeCpus = amountOf(status.free?.cpu);
  const words = Object.entries({ idle, reserved, unusable }).flatMap(([word, count]) =>
    count > 0 ? `${number(count)} ${word}` : [],
  );
  const cpuWords = status.outage ? "unusable" : `${counted(freeCpus, "CPU")} free`;
  return el(
    "li",
    { "data-key": metadata.name, class: idle > 0 ? "has-idle" : undefined },
    el("strong", {}, metadata.name),
    all > 0
      ? bar(all, { used, reserved, idle, unusable })
      : bar(cpus, { cpu: cpus - freeCpus, unusable: status.outage ? freeCpus : 0 }),
    el("span", {}, all > 0 ? words.join(", ") || "full" : cpuWords),
    " ",
    status.outage && tag(status.outage.replaceAll("-", " ")),
    status.model && el("p", { class: "quiet" }, status.model),
    ...(status.keptFor ?? []).map((keeper) => keeperLine(keeper, place)),
  );
}

/**
 * @param {Keeper} keeper
 * @param {Place} place
 * @returns {HTMLElement}
 */
function keeperLine({ why, namespace, job, name }, place) {
  const isLasting = why === "exclusive" || why === "dedicated";
  const lead =
    why === "reservation" ? "kept by Reservation " : isLasting ? `${why} to ` : "kept for ";
  /** @type {Child} */
  let owner = name ?? "another team";
  if (job) {
    const key = `${namespace}/${job}`;
    owner = el("a", { href: linkTo(place, { job: key, kind: "" }) }, key);
  } else if (namespace) {
    owner = el("a", { href: linkTo(place, { namespace }) }, owner);
  }
  return el("p", { class: "keeper" }, lead, owner);
}
