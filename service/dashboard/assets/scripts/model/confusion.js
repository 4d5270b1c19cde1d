// The confusion matrix, from the predictions that were made before their labels arrived.

import { h } from "../dom.js";
import * as format from "../format.js";
import { card } from "../parts.js";

const TITLE = "Confusion matrix";
const MOST_UPRIGHT_NAMES = 6;

export function confusionCard({ confusion_matrix: { labels, counts }, classes }) {
  if (!labels.length)
    return card(
      TITLE,
      null,
      h("p.muted", "It fills in as labels arrive for windows that the model had already answered."),
    );
  const name = (label, scope) => h("th", { scope, title: String(label) }, h("span", String(label)));
  const row = ({ label, count: total, recall }) => {
    const cells = counts[labels.indexOf(label)].map((count, column) =>
      cell(count, total, label, labels[column]),
    );
    return h("tr", name(label, "row"), cells, h("td.recall", format.percent(recall)));
  };
  const head = h(
    "tr",
    h("td"),
    labels.map((label) => name(label, "col")),
    h("th.recall", "Recall"),
  );
  const selector = labels.length > MOST_UPRIGHT_NAMES ? "table.matrix.crowded" : "table.matrix";
  const matrix = h(
    selector,
    { style: { "--columns": labels.length + 1 } },
    h("thead", head),
    h("tbody", classes.map(row)),
  );
  return card(TITLE, "Rows: labelled. Columns: predicted beforehand.", h("div.tall", matrix));
}

function cell(count, total, truth, answer) {
  if (count === 0) return h("td.muted", "·");
  const title = `${format.percent(count / total)} of “${truth}” was predicted as “${answer}”`;
  return h(
    truth === answer ? "td.good" : "td.bad",
    { title, style: { "--depth": `${8 + (42 * count) / total}%` } },
    format.count(count),
  );
}
