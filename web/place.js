// What the reader has chosen to see, kept after the # of the address.

/** @returns {Place} */
export function currentPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {(key: keyof Place) => string} */
  const read = (key) => given.get(key) ?? "";
  return {
    search: read("search"),
    namespace: read("namespace"),
    queue: read("queue"),
    state: read("state"),
    job: read("job"),
    kind: read("kind"),
    idle: read("idle"),
    moreJobs: read("moreJobs"),
    moreQueues: read("moreQueues"),
    moreNodes: read("moreNodes"),
  };
}

/**
 * @param {Place} place
 * @param {Partial<Place>} change
 * @returns {string}
 */
export function linkTo(place, change) {
  const chosen = Object.entries({ ...place, ...change }).filter(([, value]) => value);
  // A bare # would scroll to the top.
  return `#${new URLSearchParams(chosen).toString() || "all"}`;
}

/**
 * With its kind, the link finds the same job whatever namesakes come and go.
 * @param {Place} place
 * @param {Job} job
 * @returns {string}
 */
export function linkToJob(place, { metadata, status }) {
  const kind = metadata.name === status.source.name ? status.source.kind.toLowerCase() : "";
  return linkTo(place, { job: `${metadata.namespace}/${metadata.name}`, kind });
}

/**
 * How many rows of a list to show, when it has been made longer `more` times.
 * @param {number} first
 * @param {string} more
 * @returns {number}
 */
export function rowsToShow(first, more) {
  return first * 2 ** Math.min(Math.max(Number.parseInt(more, 10) || 0, 0), MOST_DOUBLINGS);
}

export const MOST_DOUBLINGS = 6;

/**
 * Whether every word of the search is in one of the texts. The server searches jobs likewise.
 * @param {Place} place
 * @param {...(string | undefined)} texts
 * @returns {boolean}
 */
export function isFound(place, ...texts) {
  const all = texts.join(" ").toLowerCase();
  return place.search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}
