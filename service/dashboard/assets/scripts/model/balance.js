// The imbalance detector's report.

import { h } from "../dom.js";
import * as format from "../format.js";
import { badge, card, chip, classColour, meter, table } from "../parts.js";

const ratio = (value) => (value === null ? "none" : `${format.number(value, 3)} to 1`);

export function balanceCard(report, classes) {
  const row = (entry) =>
    h(
      "tr",
      h(
        "td.nowrap",
        chip(entry.label, classes),
        " ",
        entry.minority && badge("bad", "rare", "A minority class: seeing it raises an alert"),
      ),
      h("td", format.count(entry.count)),
      h("td", meter(entry.share, classColour(entry.label, classes))),
      h("td", format.percent(entry.recent_share)),
      h("td", format.percent(entry.recall)),
    );
  const rows = report.classes.toSorted((one, other) => other.count - one.count).map(row);
  return card(
    "Class balance",
    report.imbalance_ratio !== null &&
      `Imbalance ${ratio(report.imbalance_ratio)}, lately ${ratio(report.recent_imbalance_ratio)}`,
    h("div.tall", table(["Class", "Count", "Share", "Lately", "Detector's recall"], rows)),
  );
}
