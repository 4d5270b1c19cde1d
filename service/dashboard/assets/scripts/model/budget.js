// The control for `false_alarms`, which shows what another share would have changed before it is applied.

import { get, modelPath, send } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { action, card, cell, select, table } from "../parts.js";

const SHARES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1];
const ROWS = {
  alarms: "Alarms",
  healthy: "Healthy windows flagged",
  faulty: "Faulty windows flagged",
  unlabelled: "Unlabelled windows flagged",
};

export class Budget {
  tried = null;
  trial = null;

  constructor({ live, changes, signal }) {
    Object.assign(this, { live, changes, signal });
  }

  try(share) {
    Object.assign(this, { tried: share, trial: null });
    this.live.now();
  }

  /** A trial answers thousands of windows again, so it is asked for once for each choice. */
  async card(model) {
    const path = modelPath(model.name);
    const [present, tried] = [model.false_alarms, this.tried ?? model.false_alarms];
    const key = `${present} ${tried}`;
    if (tried !== present && this.trial?.key !== key)
      this.trial = { key, ...(await get(`${path}/budget`, { false_alarms: tried }, this.signal)) };
    const put = (share) => send("PUT", path, { false_alarms: share });
    const apply = () =>
      this.changes.make(async () => {
        await put(tried);
        this.tried = null;
        return {
          done: `About ${format.percent(tried)} of healthy windows may now be flagged.`,
          undo: () => put(present),
        };
      });
    const options = [...new Set([...SHARES, present])]
      .sort((one, other) => one - other)
      .map((share) => [share, format.percent(share)]);
    const picker = select("Share of healthy windows", options, tried, (share) => this.try(Number(share)));
    picker.dataset.key = present;
    return card(
      "False-alarm budget",
      null,
      h(
        "div.row",
        "Flag about",
        picker,
        "of healthy windows",
        action("Apply", apply, { class: "primary", disabled: tried === present }),
      ),
      tried === present
        ? h("p.muted.small", "Pick another share to see what it would have changed, before you apply it.")
        : comparison(this.trial, present, tried),
    );
  }
}

function comparison(trial, present, tried) {
  const headings = [`Now, at ${format.percent(present)}`, `At ${format.percent(tried)}`];
  const row = ([kind, name]) => {
    const { windows, ...counts } = trial[kind];
    const text = (count) => format.count(count) + (kind === "alarms" ? "" : ` of ${format.count(windows)}`);
    const cells = [counts.present, counts.tried].map((count, index) => cell(headings[index], text(count)));
    return windows > 0 && h("tr", h("th", { scope: "row" }, name), cells);
  };
  return [
    table([h("td"), ...headings], Object.entries(ROWS).map(row), "stacked"),
    h(
      "p.muted.small",
      `Today's model, on the newest ${format.plural(trial.alarms.windows, "window")} of `,
      `${format.plural(trial.streams, "stream")}. It has learned from the labelled ones, so new ones will do worse.`,
    ),
  ];
}
