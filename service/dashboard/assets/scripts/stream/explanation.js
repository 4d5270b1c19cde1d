// Why one window got its answer.

import { h } from "../dom.js";
import * as format from "../format.js";
import { conditionList, ruleScores } from "../model/rules.js";
import { answerName, statusChip } from "../status.js";

/**
 * `stored` is the answer given at the time, and `today` that of the present model. The reasons are today's,
 * so where the two differ they stand under today's answer, and never under the stored one.
 */
export function explainWindow({ prediction: stored, today, explanation }) {
  const isChanged = today.status !== stored.status || answerName(today) !== answerName(stored);
  return [
    isChanged && h("div.row.muted", "At the time it said", statusChip(stored)),
    isChanged && h("h3", "With what it has learned since, it says"),
    answer(isChanged ? today : stored),
    stored.missing.length > 0 && h("p.banner.warn", `Answered without ${stored.missing.join(", ")}.`),
    reasons(today, explanation),
  ];
}

/** Confidence ranks the taught classes against each other, so it says nothing of a window that fits none. */
function answer(prediction) {
  const { status, confidence, anomaly } = prediction;
  const figures = format.line(
    status === "fault" && `${format.percent(confidence)} confident`,
    anomaly !== null && anomalyText(anomaly),
  );
  return h("div.row.answer", statusChip(prediction), h("span", figures));
}

export const anomalyText = (anomaly) =>
  `anomaly ${format.number(anomaly, 3)}, ${anomaly > 1 ? "over" : "within"} the limit of 1`;

function reasons({ status, sensors }, explanation) {
  if (status === "learning")
    return h(
      "p.muted",
      "There is no baseline to compare with yet. Label a healthy range to give it one at once.",
    );
  const rule = status !== "unknown" && explanation.rule;
  return [
    status === "unknown" &&
      h("p", "It is unlike this stream's healthy running, and fits no fault that was taught."),
    sensors?.length > 0 && h("p.blamed", "Seen in ", h("strong", sensors.join(", "))),
    explanation.held_back != null &&
      h(
        "p.banner.warn",
        `It leans towards “${explanation.held_back}”, but too little for the false-alarm budget.`,
      ),
    h("ul.list", explanation.drivers.map(driverItem)),
    rule
      ? h(
          "div.stack.tight.small",
          h("h3", `It meets a rule for “${rule.label}”`),
          conditionList(rule),
          ruleScores(rule),
        )
      : status === "fault" && h("p.muted.small", "No rule covers it. The readings above decided."),
  ];
}

function driverItem({ feature, value, unit, usual_low: low, usual_high: high, usual_label: label }) {
  const hasUsual = low != null && high != null;
  return h(
    "li.stack.tight",
    h("div.row.apart", h("strong", feature), format.quantity(value, unit)),
    hasUsual && [
      rangeBar(low, high, value),
      h(
        "p.small.muted",
        `${label == null ? "Usual" : `Usual for “${label}”`}: ${format.range(low, high, unit, 4)}`,
      ),
    ],
  );
}

/** The usual range as a bar, with a line at the window's value. */
function rangeBar(low, high, value) {
  const [least, most] = [Math.min(low, value), Math.max(high, value)];
  const place = (point) => `${most > least ? 2 + (96 * (point - least)) / (most - least) : 50}%`;
  const style = { "--value": place(value), "--from": place(low), "--to": place(high) };
  return h("div.ranges", { "aria-hidden": "true", style }, h("i"));
}
