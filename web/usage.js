// Each team's accelerator-hours over the last 30 days, on one scale.

import { el } from "./dom.js";
import { number } from "./format.js";
import { notice } from "./parts.js";

const MOST_TEAMS = 8;
const DAY_MS = 86_400_000;
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/**
 * @param {Queue[]} queues
 * @returns {Child[]}
 */
export function usageSection(queues) {
  const heading = el("header", {}, el("h2", {}, "Last 30 days"));
  const teams = queues
    .flatMap(({ metadata: { name }, status: { hasChildren, dailyAcceleratorHours: days } }) =>
      days && !hasChildren ? [{ name, days, total: days.reduce((sum, hours) => sum + hours) }] : [],
    )
    .sort((a, b) => b.total - a.total);
  const shown = teams.slice(0, MOST_TEAMS);
  const length = shown[0]?.days.length;
  if (!length)
    return [
      heading,
      notice("No use to show", "No GPU-hours are on record for the queues in view."),
    ];
  const peak = Math.max(...shown.flatMap(({ days }) => days));
  /** @type {(day: number) => string} */
  const date = (day) => DAY.format(Date.now() - (length - 1 - day) * DAY_MS);
  const rows = shown.map(({ name, days, total }) =>
    el(
      "li",
      { "data-key": name },
      el(
        "p",
        { class: "line" },
        el("strong", {}, name),
        el("span", { class: "quiet" }, `${number(Math.round(total))} GPU-hours`),
      ),
      el(
        "div",
        { class: "days", "aria-hidden": "true" },
        ...days.map((hours, day) =>
          el("span", {
            class: "used",
            style: `height: ${(100 * hours) / peak}%`,
            title: `${date(day)}: ${number(hours)}`,
          }),
        ),
      ),
    ),
  );
  const others =
    teams.length > shown.length
      ? ` muster report has the other ${number(teams.length - shown.length)}.`
      : "";
  return [
    heading,
    el("ul", {}, ...rows),
    el("p", { class: "line quiet" }, el("span", {}, date(0)), el("span", {}, "today")),
    el(
      "p",
      { class: "more quiet" },
      `A full column is ${number(Math.round(peak))} GPU-hours in a day.${others}`,
    ),
  ];
}
