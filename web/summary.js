// The figures at the top, and whether the page can be believed.

import { isOutage, totalOf } from "./api.js";
import { el } from "./dom.js";
import { number, sentence, span } from "./format.js";
import { gpusOf } from "./nodes.js";

/**
 * @param {string} name
 * @param {number} value
 * @param {string} [note]
 * @returns {HTMLElement}
 */
function tile(name, value, note) {
  return el(
    "div",
    { class: "card", "data-key": name },
    el("dt", {}, name),
    el("dd", {}, el("span", { class: "figure" }, number(value)), note && ` ${note}`),
  );
}

/**
 * A figure that is not known is left out.
 * @param {Reading<List<ClusterNode>>} nodes
 * @param {Reading<List<Job>>} waiting
 * @param {Reading<List<Job>>} running
 * @param {Place} place
 * @returns {Child[]}
 */
export function summary(nodes, waiting, running, place) {
  const { all, used, reserved, idle, unusable } = gpusOf(nodes.value?.items ?? []);
  const where = place.namespace && `in ${place.namespace}`;
  return [
    waiting.value && tile("Jobs waiting", totalOf(waiting.value), where),
    running.value && tile("Jobs running", totalOf(running.value), where),
    all > 0 && tile("GPUs in use", used, `of ${number(all)}`),
    all > 0 && tile("GPUs idle", idle, reserved > 0 ? `+ ${number(reserved)} reserved` : ""),
    unusable > 0 && tile("GPUs unusable", unusable),
  ];
}

/**
 * @param {Reading<unknown>[]} readings
 * @returns {{status: string, banner: Child}}
 */
export function freshness(readings) {
  const times = readings.flatMap(({ readAt }) => (readAt ? readAt.getTime() : []));
  const oldest = times.length > 0 && new Date(Math.min(...times)).toLocaleTimeString();
  const outage = readings.find(({ failure }) => failure && isOutage(failure.status))?.failure;
  /** @type {(title: string, ...words: Child[]) => HTMLElement} */
  const banner = (title, ...words) =>
    el("p", { class: "banner" }, el("strong", {}, title), ...words);
  if (outage) {
    const age = span(Date.now() - Math.min(...times));
    const shown = oldest ? ` What you see is from ${oldest}, ${age} ago.` : "";
    const words = ` ${sentence(outage.message)}${shown} The page keeps trying.`;
    // A script cannot tell a certificate that the browser distrusts from a server that is down.
    const mayDistrust = outage.status === 0 && location.protocol === "https:";
    const advice = mayDistrust
      ? [
          " If Muster has restarted with a new self-signed certificate, ",
          el("button", { type: "button" }, "reload"),
          " and accept that.",
        ]
      : [];
    return {
      status: "Not connected",
      banner: banner("Muster cannot be reached.", words, ...advice),
    };
  }
  const warning = readings.find((reading) => reading.warning)?.warning;
  const answered = readings.some(({ failure }) => failure);
  return {
    status: oldest ? `Updated ${oldest}` : answered ? "" : "Loading…",
    banner: warning && banner("This may be stale.", ` ${sentence(warning)}`),
  };
}
