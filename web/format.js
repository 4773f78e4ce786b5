// Numbers, quantities and times, as people read them.

/** @type {Record<string, number>} */
const SUFFIXES = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const NUMBER = new Intl.NumberFormat(undefined, { maximumFractionDigits: 1 });
const HOUR = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY_AND_HOUR = new Intl.DateTimeFormat(undefined, {
  dateStyle: "medium",
  timeStyle: "short",
});

/**
 * @param {string | undefined} quantity such as `500m` or `16Gi`
 * @returns {number}
 */
export function amountOf(quantity = "0") {
  return Number.parseFloat(quantity) * (SUFFIXES[quantity.replace(/^[\d.]+/, "")] ?? 1);
}

/**
 * @param {number} value
 * @returns {string}
 */
export function number(value) {
  return NUMBER.format(value);
}

/**
 * @param {string} resource
 * @param {number} amount
 * @returns {string} with a unit if it counts bytes, as in `126.1 GiB`
 */
export function amountText(resource, amount) {
  if (!/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource) || amount === 0) {
    return amount < 1 ? String(amount) : number(amount);
  }
  const power = Math.min(Math.floor(Math.log2(Math.max(amount, 1)) / 10), BYTE_UNITS.length - 1);
  return `${number(amount / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 * @returns {string}
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} milliseconds
 * @returns {string}
 */
export function span(milliseconds) {
  const minutes = Math.floor(Math.max(milliseconds, 0) / 60_000);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours >= 1) return `${hours} h ${minutes % 60} min`;
  return minutes >= 1 ? `${minutes} min` : "< 1 min";
}

/**
 * @param {string | undefined} time
 * @returns {string} empty if the time is not known
 */
export function since(time) {
  return time ? span(Date.now() - Date.parse(time)) : "";
}

/**
 * @param {string} time
 * @returns {string}
 */
export function until(time) {
  const left = Date.parse(time) - Date.now();
  return left > 0 ? `in ${span(left)}` : "now";
}

/**
 * In the reader's time zone, and with no date if it is today.
 * @param {string} time
 * @returns {string}
 */
export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? HOUR : DAY_AND_HOUR).format(date);
}

/**
 * @param {string} text
 * @returns {string}
 */
export function sentence(text) {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}
