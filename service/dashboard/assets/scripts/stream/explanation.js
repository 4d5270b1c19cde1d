// Why one window got its answer.

import { h } from "../dom.js";
import * as format from "../format.js";
import { alertBadges, chip, classColour, className } from "../parts.js";

/** `stored` is the prediction made at the time; `explanation` comes from today's rules, which may disagree. */
export function explainWindow(stored, explanation, classes) {
  const isChanged = explanation && explanation.label !== stored.label;
  return [
    h("div.row", answer(stored, classes), alertBadges(stored)),
    stored.missing.length > 0 && h("p.banner.warn", `Answered without ${stored.missing.join(", ")}.`),
    isChanged && h("div.row", h("span.muted", "Today's rules say"), answer(explanation, classes)),
    explanation?.rule
      ? reasons(explanation, classes)
      : h(
          "p.muted",
          "There is no rule to show until something has been learned. Drag over a range to label it.",
        ),
  ];
}

function answer({ label, confidence }, classes) {
  return [chip(label, classes), label !== null && h("span", `${format.percent(confidence)} confident`)];
}

function reasons(explanation, classes) {
  const { rule, runner_up: runnerUp } = explanation;
  return [
    explanation.novel && h("p.banner.novel", "This is unlike anything learned. The nearest rule is shown."),
    h(
      "ul.list",
      explanation.drivers.map((driver) => driverItem(driver, classColour(rule.label, classes))),
    ),
    h(
      "div.stack.tight.small.muted",
      h("p", `Decided by ${describe(rule, explanation.membership)}.`),
      runnerUp && h("p", `Runner-up: ${describe(runnerUp, explanation.runner_up_membership)}.`),
      h("p", "The reasons come from today's rules, which may have learned since this window."),
    ),
  ];
}

function describe(rule, membership) {
  const support = format.plural(rule.support, "window");
  return `rule ${rule.id} (${className(rule.label)}, from ${support}), membership ${format.number(membership, 2)}`;
}

function driverItem(driver, colour) {
  const hasUsual = driver.usual_low !== null && driver.usual_high !== null;
  const ranges = [
    { name: "this rule", low: driver.low, high: driver.high, colour },
    hasUsual && {
      name: className(driver.usual_label),
      low: driver.usual_low,
      high: driver.usual_high,
      colour: "var(--muted)",
    },
  ].filter(Boolean);
  return h(
    "li.stack.tight",
    h("div.row.apart", h("strong", driver.feature), format.quantity(driver.value, driver.unit)),
    rangeBars(ranges, driver.value),
    h(
      "p.small.muted",
      ranges.map(({ name, low, high }) => `${name}: ${format.range(low, high, null, 4)}`).join(" · "),
    ),
  );
}

/** The ranges as bars on one scale, crossed by a line at the window's value. */
function rangeBars(ranges, value) {
  const points = [value, ...ranges.flatMap(({ low, high }) => [low, high])];
  const [least, most] = [Math.min(...points), Math.max(...points)];
  const place = (point) => `${most > least ? 2 + (96 * (point - least)) / (most - least) : 50}%`;
  return h(
    "div.ranges",
    { "aria-hidden": "true", style: { "--value": place(value) } },
    ranges.map(({ low, high, colour }) =>
      h("i", { style: { "--from": place(low), "--to": place(high), "--tone": colour } }),
    ),
  );
}
