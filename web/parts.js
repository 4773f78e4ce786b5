// Small pieces that several sections show.

import { isOutage } from "./api.js";
import { el } from "./dom.js";
import { number, sentence } from "./format.js";
import { linkTo, MOST_DOUBLINGS } from "./place.js";

/**
 * @param {string} title
 * @param {...Child} words
 * @returns {HTMLElement}
 */
export function notice(title, ...words) {
  return el("div", { class: "notice" }, el("strong", {}, title), el("p", {}, ...words));
}

/**
 * Says why a reading has no value.
 * @param {Reading<unknown>} reading
 * @param {string} what such as `jobs`
 * @param {string} ifForbidden what the reader can do then
 * @returns {HTMLElement}
 */
export function absence({ failure }, what, ifForbidden) {
  if (!failure) return notice(`Loading ${what}…`);
  if (failure.status === 403) return notice(`You may not see ${what} here`, ifForbidden);
  if (failure.status === 401) return notice("You are not signed in", sentence(failure.message));
  const title = isOutage(failure.status) ? "Muster cannot be reached" : "Muster refused this";
  return notice(title, sentence(failure.message));
}

/**
 * The shape before the word differs by state, so colour is not needed to tell them apart.
 * @param {string} state
 * @returns {HTMLElement}
 */
export function stateBadge(state) {
  return el("span", { class: "state", "data-state": state }, state);
}

/**
 * @param {string} word
 * @param {string} [meaning]
 * @returns {HTMLElement}
 */
export function tag(word, meaning) {
  return el("span", { class: "tag", title: meaning }, word);
}

/**
 * A bar only repeats the figures beside it, so a screen reader skips it.
 * @param {number} whole
 * @param {Record<string, number>} amounts by class, from the left
 * @param {number} [mark]
 * @returns {HTMLElement}
 */
export function bar(whole, amounts, mark) {
  /** @type {(amount: number) => string} */
  const share = (amount) => `${whole > 0 ? (100 * amount) / whole : 0}%`;
  return el(
    "div",
    { class: "bar", "aria-hidden": "true" },
    ...Object.entries(amounts).map(
      ([kind, amount]) =>
        amount > 0 && el("span", { class: kind, style: `width: ${share(amount)}` }),
    ),
    mark !== undefined && el("i", { style: `left: ${share(mark)}` }),
  );
}

/**
 * @param {Record<string, string>} meanings by the class of a bar's part
 * @returns {HTMLElement}
 */
export function legend(meanings) {
  const entries = Object.entries(meanings).map(([kind, meaning]) =>
    el("li", {}, el("span", { class: `swatch ${kind}` }), meaning),
  );
  return el("ul", { class: "legend", "aria-hidden": "true" }, ...entries);
}

/**
 * @param {Place} place
 * @param {"state" | "idle"} key
 * @param {string} label
 * @param {Record<string, string>} values by the words that choose them
 * @returns {HTMLElement}
 */
export function choice(place, key, label, values) {
  const links = Object.entries(values).map(([words, value]) =>
    el(
      "a",
      {
        href: linkTo(place, { [key]: value }),
        "aria-current": place[key] === value ? "true" : undefined,
      },
      words,
    ),
  );
  return el("nav", { class: "choice", "aria-label": label }, ...links);
}

/**
 * Says that a list is cut short, and offers more.
 * @param {Place} place
 * @param {"moreJobs" | "moreQueues" | "moreNodes"} key
 * @param {number} shown
 * @param {number} total
 * @returns {Child}
 */
export function more(place, key, shown, total) {
  const times = Math.max(Number.parseInt(place[key], 10) || 0, 0);
  const offer =
    times < MOST_DOUBLINGS
      ? el("a", { href: linkTo(place, { [key]: String(times + 1) }) }, "Show more")
      : "Search to find the rest.";
  return (
    shown < total &&
    el("p", { class: "more" }, `Showing ${number(shown)} of ${number(total)}. `, offer)
  );
}
