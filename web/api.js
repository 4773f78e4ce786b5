// Reads the views. They lie beside the page's folder, at /ui and behind the API server alike.

import { rowsToShow } from "./place.js";

const ROOT = new URL("..", import.meta.url);
const PATIENCE_MS = 15_000;
const FIRST_JOBS = 10;

/**
 * One address at a time, and the last thing that it said.
 * @template Value
 */
export class Feed {
  /** @type {Reading<Value>} */
  reading = {};
  #path = "";
  /** @type {AbortController | undefined} */
  #request;

  /**
   * @param {string} path
   * @returns {boolean} whether it is another than before
   */
  aim(path) {
    const changed = path !== this.#path;
    this.#path = path;
    return changed;
  }

  /** @returns {void} */
  forget() {
    this.#request?.abort();
    this.#request = undefined;
    this.reading = {};
  }

  /**
   * @param {boolean} moved the present value is of another address
   * @returns {Promise<void>}
   */
  async refresh(moved) {
    if (!this.#path || (this.#request && !moved)) return;
    this.#request?.abort();
    const request = new AbortController();
    this.#request = request;
    const timer = setTimeout(() => request.abort(), PATIENCE_MS);
    /** @type {Reading<Value>} */
    const reading = await read(this.#path, request.signal);
    clearTimeout(timer);
    if (this.#request !== request) return;
    this.#request = undefined;
    // An old value is better than none while the server is away, but not once it has said no.
    const keep = !moved && reading.failure && isOutage(reading.failure.status);
    this.reading = keep ? { ...this.reading, ...reading } : reading;
  }
}

/**
 * @param {number} status
 * @returns {boolean}
 */
export function isOutage(status) {
  return status === 0 || status === 429 || status >= 500;
}

/**
 * @template Value
 * @param {string} path
 * @param {AbortSignal} signal
 * @returns {Promise<Reading<Value>>}
 */
async function read(path, signal) {
  try {
    const answer = await fetch(new URL(path, ROOT), {
      headers: { Accept: "application/json" },
      signal,
    });
    if (!answer.ok) {
      const said = await answer.json().catch(() => ({}));
      const message = String(said.message ?? `the server answered ${answer.status}`);
      return { failure: { status: answer.status, message } };
    }
    const warning = answer.headers.get("Warning")?.match(/"(.*)"/)?.[1];
    return { value: await answer.json(), readAt: new Date(), warning };
  } catch {
    return { failure: { status: 0, message: "the server does not answer" } };
  }
}

/**
 * A link comes from anyone, and must not lead a request out of the views.
 * @param {string} name
 * @returns {string}
 */
function segment(name) {
  return encodeURIComponent(name.replaceAll("/", "-").replace(/^\.{0,2}$/, "-"));
}

/**
 * @param {string} namespace
 * @returns {string}
 */
function jobsIn(namespace) {
  return namespace ? `namespaces/${segment(namespace)}/musterjobs` : "musterjobs";
}

/**
 * @param {Record<string, string>} fields
 * @returns {string}
 */
function fieldSelector(fields) {
  return Object.entries(fields)
    .filter(([, value]) => value)
    .map(([path, value]) => `${path}=${value.replace(/[\\,=]/g, "\\$&")}`)
    .join(",");
}

/**
 * @param {Place} place
 * @returns {string}
 */
export function jobListPath(place) {
  const query = new URLSearchParams({
    brief: "true",
    order: "line",
    limit: String(rowsToShow(FIRST_JOBS, place.moreJobs)),
    search: place.search,
    fieldSelector: fieldSelector({ "status.state": place.state, "status.queue": place.queue }),
  });
  return `${jobsIn(place.namespace)}?${query}`;
}

/**
 * The first few in line of the jobs that have these fields, and how many there are.
 * @param {Place} place
 * @param {Record<string, string>} fields
 * @param {number} limit
 * @returns {string}
 */
export function someJobsPath(place, fields, limit) {
  const query = new URLSearchParams({
    brief: "true",
    order: limit > 1 ? "line" : "name",
    limit: String(limit),
    fieldSelector: fieldSelector(fields),
  });
  return `${jobsIn(place.namespace)}?${query}`;
}

/**
 * @param {Place} place
 * @returns {string} empty if no job is open
 */
export function openJobPath(place) {
  const [namespace = "", name = ""] = place.job.split("/");
  const whole = place.kind ? `${name}.${place.kind}` : name;
  return place.job && `namespaces/${segment(namespace)}/musterjobs/${segment(whole)}`;
}

/**
 * @param {Place} place
 * @returns {string} empty if no namespace is chosen
 */
export function quotaPath(place) {
  return place.namespace && `namespaces/${segment(place.namespace)}/musterquotas?brief=true`;
}

/**
 * @param {List<unknown>} list
 * @returns {number}
 */
export function totalOf(list) {
  return list.items.length + (list.metadata.remainingItemCount ?? 0);
}
