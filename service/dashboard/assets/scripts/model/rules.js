// The rules, in the sensors' own units.

import { h } from "../dom.js";
import * as format from "../format.js";
import { button, card, chip, classColour } from "../parts.js";

const ROWS_AT_A_TIME = 9;
const CONDITIONS_SHOWN = 4;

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

  card(rules, classes) {
    const matches = takeTurns(rules).filter(({ label }) =>
      ["", JSON.stringify(label)].includes(this.wantedClass),
    );
    const option = (value, text) => h("option", { value, selected: value === this.wantedClass }, text);
    const picker = h(
      "select",
      {
        "aria-label": "Class",
        onchange: (event) => this.set({ wantedClass: event.target.value, shown: ROWS_AT_A_TIME }),
      },
      option("", "All classes"),
      classes.map((label) => option(JSON.stringify(label), String(label))),
    );
    const more = matches.length - this.shown;
    return card(
      "Rules",
      ["The most telling ranges that each has seen", picker],
      h(
        "ul.rules",
        matches.slice(0, this.shown).map((rule) => ruleItem(rule, classes)),
      ),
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

function ruleItem({ id, label, support, confidence_factor: factor, conditions }, classes) {
  const condition = ({ feature, low, high, unit }) =>
    h("div.row.apart", h("span.muted", feature), format.range(low, high, unit));
  return h(
    "li.stack.tight",
    { style: { "--tone": classColour(label, classes) } },
    h(
      "div.row.apart",
      label === null ? "unlabelled" : chip(label, classes),
      h("span.muted.small", `rule ${id}`),
    ),
    conditions.slice(0, CONDITIONS_SHOWN).map(condition),
    h("p.muted.small", `Support ${format.count(support)} · confidence factor ${format.number(factor, 2)}`),
  );
}
