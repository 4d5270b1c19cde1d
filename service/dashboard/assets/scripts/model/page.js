// Model: its scores, the balance of its classes, its growth and its rules.

import { get, modelPath } from "../api.js";
import { releaseCharts } from "../charts.js";
import { h, show } from "../dom.js";
import { nothingLearned } from "../empty.js";
import * as format from "../format.js";
import { tile } from "../parts.js";
import { balanceCard } from "./balance.js";
import { confusionCard } from "./confusion.js";
import { historyCharts } from "./history.js";
import { RuleList } from "./rules.js";

export function modelPage({ root, model, live, signal }) {
  const path = modelPath(model.name);
  const [summary, rulesArea] = [h("div.stack"), h("div")];
  const history = historyCharts();
  const rules = new RuleList(() => live.now());

  return async (current) => {
    if (current.learned === 0) {
      releaseCharts(root);
      if (!root.querySelector(".empty")) root.replaceChildren(heading(current), nothingLearned(current));
      return;
    }
    const [scores, balance, growth, ruleList] = await Promise.all(
      ["metrics", "imbalance", "history", "rules"].map((part) => get(`${path}/${part}`, {}, signal)),
    );
    if (!summary.isConnected) root.replaceChildren(summary, history.element, rulesArea);
    const { classes } = current;
    show(
      summary,
      heading(current),
      tiles(current, scores),
      h("div.halves", balanceCard(balance, classes), confusionCard(scores)),
    );
    show(rulesArea, rules.card(ruleList.rules, classes));
    await history.draw(growth.points);
  };
}

function heading({ name, sensors, window, hop }) {
  const count = Object.keys(sensors).length;
  const setUp =
    count > 0 &&
    `${format.plural(count, "sensor")} · a window of ${format.duration(window)} every ${format.duration(hop)}`;
  return h("div.row.heading", h("h1", name), h("span.muted", setUp));
}

function tiles(model, scores) {
  return h(
    "div.tiles",
    tile("Balanced accuracy", format.percent(scores.balanced_accuracy), "mean recall over classes"),
    tile(
      "Accuracy",
      format.percent(scores.accuracy),
      `of ${format.plural(scores.scored, "answer")} labelled later`,
    ),
    tile("Learned", format.count(model.learned), "labelled windows and rows"),
    tile(
      "Rules",
      format.count(model.rules),
      `for ${format.plural(model.classes.length, "class", "classes")}`,
    ),
  );
}
