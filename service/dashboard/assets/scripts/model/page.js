// Model: how often it cries wolf and how much it finds, its classes, its labels, its rules and its growth.

import { get, modelPath } from "../api.js";
import { h, show } from "../dom.js";
import { nothingLearned } from "../empty.js";
import * as format from "../format.js";
import { LabelList } from "../labels.js";
import { tile } from "../parts.js";
import { Budget } from "./budget.js";
import { classesCard } from "./classes.js";
import { confusionCard } from "./confusion.js";
import { historyCharts } from "./history.js";
import { RuleList } from "./rules.js";

export function modelPage(context) {
  const { root, live, changes, signal } = context;
  const [summary, history] = [h("div.stack"), historyCharts()];
  const [rules, budget, labels] = [
    new RuleList(() => live.now()),
    new Budget(context),
    new LabelList(context),
  ];
  root.append(summary, history.element);
  history.element.hidden = true;

  return async (model) => {
    const read = (part) => get(`${modelPath(model.name)}/${part}`, {}, signal);
    const hasStreams = model.window !== null;
    const [scores, balance, growth, ruleList, budgetCard, labelsCard] = await Promise.all([
      ...["metrics", "imbalance", "history", "rules"].map(read),
      hasStreams && budget.card(model),
      hasStreams && labels.card(model),
    ]);
    const isTaught = model.learned > 0;
    show(
      summary,
      heading(model),
      model.damaged > 0 &&
        h(
          "p.banner.bad",
          `${format.plural(model.damaged, "stored row is", "stored rows are")} damaged, and left out.`,
        ),
      isTaught ? [tiles(scores), classesCard(model, scores, balance, changes)] : nothingLearned(model),
      h("div.halves", h("div.stack", budgetCard, isTaught && confusionCard(scores)), labelsCard),
      isTaught && rules.card(ruleList.rules, model),
    );
    history.element.hidden = !isTaught;
    if (isTaught) await history.draw(growth.points);
  };
}

function heading({ name, sensors, window, hop, learned, rebuilding }) {
  const count = Object.keys(sensors).length;
  const setUp = format.line(
    count > 0 && format.plural(count, "sensor"),
    window && `a window of ${format.duration(window)} every ${format.duration(hop)}`,
    `${format.count(learned)} labelled windows and rows`,
    rebuilding !== null && "relearning, while the old model answers",
  );
  return h("div.row.heading", h("h1", name), h("span.muted", setUp));
}

/** Every figure is of answers given before their labels came. One that nothing has tested says so. */
function tiles(scores) {
  const faults = scores.classes.filter(({ healthy }) => !healthy);
  const total = (field) => faults.reduce((sum, score) => sum + score[field], 0);
  const [named, wrong, tested] = ["named", "wrongly_named", "count"].map(total);
  const perDay = scores.false_alarms_per_day;
  const untested =
    scores.episodes > 0 ? "no fault has come again since it was taught" : "no fault tested yet";
  const recalls = faults.filter(({ count }) => count > 0).map(({ recall }) => recall);
  return h(
    "div.tiles",
    tile(
      "False alarms",
      format.percent(scores.false_alarms),
      scores.false_alarms === null
        ? "no healthy time tested yet"
        : format.line(
            `of ${format.count(scores.healthy_windows)} healthy answers`,
            perDay !== null && `${format.number(perDay, 2)} alarms a day on a stream`,
          ),
    ),
    tile(
      "Faults found",
      scores.episodes > 0 ? `${scores.episodes_found} of ${scores.episodes}` : "–",
      scores.episodes > 0
        ? format.line("episodes", scores.delay !== null && `typically after ${format.duration(scores.delay)}`)
        : "no fault tested yet",
    ),
    tile(
      "Precision",
      format.percent(named ? 1 - wrong / named : null),
      named
        ? `${format.count(wrong)} of ${format.count(named)} fault names were false`
        : "no fault named yet",
    ),
    tile(
      "Recall",
      format.percent(tested ? recalls.reduce((sum, recall) => sum + recall) / recalls.length : null),
      tested ? `the mean over ${format.plural(recalls.length, "class", "classes")} of fault` : untested,
    ),
  );
}
