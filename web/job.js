// One job: when it starts, why it waits, what would help, and who evicted it.

import { el } from "./dom.js";
import { amountOf, amountText, clock, counted, number, sentence, since, until } from "./format.js";
import { endWords } from "./jobs.js";
import { absence, notice, stateBadge, tag } from "./parts.js";

const BACKFILL_RULES = ["no-room", "quota-kept", "in-line"];
const BACKFILL_ADVICE =
  "Submitted again with a shorter time limit, it could use room that is kept for others.";

/**
 * @param {Reading<Job>} reading
 * @param {Place} place
 * @returns {Child[]}
 */
export function jobDetails(reading, place) {
  const job = reading.value;
  const title = el("h2", { id: "job-title" }, job?.metadata.name ?? place.job);
  if (reading.failure?.status === 404) {
    return [title, notice("There is no such job", "It may have ended, and its pods been deleted.")];
  }
  if (!job) {
    return [title, absence(reading, "this job", "Your role does not cover its namespace.")];
  }
  const { status } = job;
  const doubt = reading.failure ? "Muster cannot be reached, so this is old" : reading.warning;
  return [
    title,
    el("p", {}, stateBadge(status.state)),
    doubt && el("p", { class: "banner" }, sentence(doubt)),
    ...(status.wait ? waitParts(status.wait, status.state) : []),
    status.state === "Ended" && part("How it ended", sentence(endWords(status))),
    status.suspended &&
      part("Suspended", "Muster resumes it when its turn is near. Until then it has no pods."),
    status.backfilled &&
      part(
        "Backfilled",
        "It runs in room that is kept for a waiting job, since its time limit ends first.",
      ),
    status.lastEviction && evictionPart(status.lastEviction),
    status.wouldEvict && evictionPlanPart(status.wouldEvict),
    status.nodeVerdicts && verdictPart(status.nodeVerdicts),
    facts(job),
  ];
}

/**
 * @param {string} heading
 * @param {...Child} content
 * @returns {HTMLElement}
 */
function part(heading, ...content) {
  const blocks = content.map((each) => (typeof each === "string" ? el("p", {}, each) : each));
  return el("section", { "data-key": heading }, el("h3", {}, heading), ...blocks);
}

/**
 * @param {Wait} wait
 * @param {string} state
 * @returns {Child[]}
 */
function waitParts({ expectedStart, whyNoStart, never, placeInLine, rule, reason, remedy }, state) {
  const place = placeInLine && !never ? `It is number ${number(placeInLine)} in line. ` : "";
  const basis = expectedStart
    ? "The time holds if every job runs to its limit, and nothing new goes ahead."
    : sentence(whyNoStart ?? "it is not in line");
  const unknown = never ? "Never" : "Not known";
  const when = expectedStart ? `${clock(expectedStart)}, ${until(expectedStart)}` : unknown;
  const isStuck = state === "Stuck";
  return [
    !isStuck && part("When it starts", el("p", { class: "figure" }, when), `${place}${basis}`),
    part(isStuck ? "Why it is stuck" : "Why it waits", sentence(reason)),
    part("What would help", sentence(remedy), BACKFILL_RULES.includes(rule) && BACKFILL_ADVICE),
  ];
}

/**
 * @param {NonNullable<Job["status"]["lastEviction"]>} eviction
 * @returns {HTMLElement}
 */
function evictionPart(eviction) {
  const forWhom = eviction.for ? ` for ${eviction.for}` : "";
  return part(
    "Last eviction",
    `Muster evicted it at ${clock(eviction.at)}${forWhom} (${eviction.cause}): ${eviction.reason}.`,
  );
}

/**
 * @param {NonNullable<Job["status"]["wouldEvict"]>} plan
 * @returns {HTMLElement}
 */
function evictionPlanPart(plan) {
  const { pods = 0, victims = [], cause, underWay, whyNobody, lostAcceleratorHours = 0 } = plan;
  if (pods === 0) return part("Whom it would evict", `Nobody${whyNobody ? `: ${whyNobody}` : ""}.`);
  const unnamed = pods - victims.length;
  return part(
    underWay ? "Whom it is evicting" : "Whom it would evict",
    `${counted(pods, "pod")} (${cause}), which lose ${lostAcceleratorHours} GPU-hours.`,
    el(
      "ul",
      {},
      ...victims.map((victim) => el("li", {}, victim)),
      unnamed > 0 && el("li", { class: "quiet" }, `${number(unnamed)} not named here`),
    ),
  );
}

/**
 * @param {NonNullable<Job["status"]["nodeVerdicts"]>} verdicts
 * @returns {HTMLElement}
 */
function verdictPart(verdicts) {
  const rows = verdicts.flatMap(({ nodes, verdict }) => [
    el("dt", {}, counted(nodes, "node")),
    el("dd", {}, verdict),
  ]);
  return part("Where one of its pods fits", el("dl", {}, ...rows));
}

/**
 * @param {Record<string, string | number> | undefined} pairs
 * @param {(key: string, value: string | number) => string} write
 * @returns {Child}
 */
function tags(pairs, write) {
  const entries = Object.entries(pairs ?? {});
  return (
    entries.length > 0 &&
    el("span", { class: "tags" }, ...entries.map(([key, value]) => tag(write(key, value))))
  );
}

/**
 * @param {Job} job
 * @returns {HTMLElement}
 */
function facts({ metadata, status }) {
  /** @type {(time: string | undefined) => Child} */
  const ago = (time) => time && `${clock(time)}, ${since(time)} ago`;
  /** @type {[string, Child][]} */
  const known = [
    ["Namespace", metadata.namespace],
    ["Queue", status.queue],
    ["User", status.user !== "unknown" && status.user],
    ["Made from", `${status.source.kind} ${status.source.name}`],
    ["Pods", tags(status.pods, (state, count) => `${count} ${state}`)],
    ["Starts with", status.minMember !== undefined && counted(status.minMember, "pod")],
    [
      "Requests",
      tags(
        status.request,
        (resource, amount) => `${amountText(resource, amountOf(String(amount)))} ${resource}`,
      ),
    ],
    ["Priority", String(status.priority)],
    ["Time limit", status.timeLimit],
    ["Created", ago(metadata.creationTimestamp)],
    ["Started", ago(status.startedAt)],
    ["Limit ends", status.limitEndsAt && clock(status.limitEndsAt)],
    ["Nodes", status.nodes?.join(", ")],
    ["Labels", tags(metadata.labels, (key, value) => `${key}=${value}`)],
  ];
  const rows = known.flatMap(([name, value]) =>
    value ? [el("dt", {}, name), el("dd", {}, value)] : [],
  );
  return part("Details", el("dl", {}, ...rows));
}
