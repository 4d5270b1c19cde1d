// The confusion matrix, from the predictions that were made before their labels arrived.
// Classes are numbered, so that long names cannot crowd the counts out. The list under it gives the names.

import { h } from "../dom.js";
import * as format from "../format.js";
import { card } from "../parts.js";

const TITLE = "Confusion matrix";

export function confusionCard({ confusion_matrix: { labels, counts: named }, classes }) {
  if (!labels.length)
    return card(
      TITLE,
      null,
      h("p.muted", "It fills in as labels arrive for windows that had been answered."),
    );
  const totals = new Map(classes.map(({ label, count }) => [label, count]));
  const counts = named.map((row, truth) => [...row, totals.get(labels[truth]) - sum(row)]);
  const names = [...labels.map(String), "no class"];
  const sign = (index) => (index < labels.length ? index + 1 : "?");
  const heading = (index, scope) =>
    h("th", { scope, title: names[index] }, h("span.name", names[index]), h("b", sign(index)));
  const row = (cells, truth) =>
    h(
      "tr",
      heading(truth, "row"),
      cells.map((_, answer) => countCell(counts, names, truth, answer)),
    );
  const matrix = h(
    labels.length > 6 ? "table.matrix.crowded" : "table.matrix",
    h(
      "thead",
      h(
        "tr",
        h("td"),
        names.map((_, index) => heading(index, "col")),
      ),
    ),
    h("tbody", counts.map(row)),
  );
  return card(
    TITLE,
    "Rows: labelled. Columns: answered beforehand, with ? for no class.",
    h("div.scrolls", { tabindex: 0, role: "group", "aria-label": "Counts" }, matrix),
    h(
      "ol.key.small",
      counts.map((row, truth) => h("li", names[truth], h("span.muted", mistakes(row, truth, sign)))),
    ),
  );
}

const sum = (counts) => counts.reduce((total, count) => total + count, 0);

function countCell(counts, names, truth, answer) {
  const count = counts[truth][answer];
  if (count === 0) return h("td.muted", "·");
  const share = count / sum(counts[truth]);
  const title = `${format.count(count)} (${format.percent(share)}) of “${names[truth]}” answered as “${names[answer]}”`;
  return h(
    truth === answer ? "td.good" : "td.bad",
    { title, style: { "--depth": `${8 + 42 * share}%` } },
    format.shortCount(count),
  );
}

function mistakes(row, truth, sign) {
  const worst = Math.max(...row.toSpliced(truth, 1, 0));
  const answer = row.findIndex((count, index) => count === worst && index !== truth);
  return worst > 0 && ` · ${format.percent(worst / sum(row))} in column ${sign(answer)}`;
}
