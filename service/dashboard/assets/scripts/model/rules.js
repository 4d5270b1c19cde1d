// The rules, in the sensors' own units.

import { chip } from "../classes.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { button, card, select } from "../parts.js";

const ROWS_AT_A_TIME = 9;

export class RuleList {
  wantedClass = "";
  shown = ROWS_AT_A_TIME;

  constructor(onChange) {
    this.onChange = onChange;
  }

  set(changes) {
    Object.assign(this, changes);
    this.onChange();
  }

  card(rules, model) {
    const classes = model.classes.map(String);
    if (!classes.includes(this.wantedClass)) this.wantedClass = "";
    const matches = takeTurns(rules).filter(({ label }) => ["", String(label)].includes(this.wantedClass));
    const options = [["", "All classes"], ...classes.map((label) => [label, label])];
    const picker = select("Rules of class", options, this.wantedClass, (wantedClass) =>
      this.set({ wantedClass, shown: ROWS_AT_A_TIME }),
    );
    const more = matches.length - this.shown;
    return card(
      "Rules",
      picker,
      h(
        "ul.rules",
        matches.slice(0, this.shown).map((rule) => ruleItem(rule, model)),
      ),
      !matches.length &&
        h("p.muted", "No rule is precise enough yet. More labels, or truer ones, will give some."),
      more > 0 &&
        h(
          "div",
          button(`Show more (${format.count(more)} left)`, () => this.set({ shown: 2 * this.shown })),
        ),
    );
  }
}

/** Each class's strongest rule first, then each one's second, so that the common class does not bury the faults. */
function takeTurns(rules) {
  const seen = new Map();
  const turns = rules.map((rule) => [
    seen.set(rule.label, (seen.get(rule.label) ?? 0) + 1).get(rule.label),
    rule,
  ]);
  return turns.sort(([one], [other]) => one - other).map(([, rule]) => rule);
}

const ruleItem = (rule, model) =>
  h(
    "li.stack.tight",
    h("div", rule.label === null ? "unlabelled" : chip(rule.label, model)),
    conditionList(rule),
    ruleScores(rule),
  );

export const conditionList = ({ conditions }) =>
  conditions.map((condition) =>
    h(
      "div.row.apart",
      h("span.muted", condition.feature),
      h(
        "span",
        bounds(condition),
        condition.baseline != null &&
          h("span.muted.small", ` (baseline ${format.number(condition.baseline)})`),
      ),
    ),
  );

function bounds({ low, high, unit }) {
  if (low === null) return `at most ${format.quantity(high, unit)}`;
  return high === null ? `at least ${format.quantity(low, unit)}` : format.range(low, high, unit);
}

export const ruleScores = ({ precision, coverage, support }) =>
  h(
    "p.muted.small",
    format.line(
      `Precision ${format.percent(precision)}`,
      `coverage ${format.percent(coverage)}`,
      format.plural(support, "example"),
    ),
  );
