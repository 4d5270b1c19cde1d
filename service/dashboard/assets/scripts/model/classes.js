// Each class with its scores and what to label next, and the means to rename it, merge it or mark it healthy.

import { classPath, modelPath, send } from "../api.js";
import { chip, classField, isHealthy, sameClass } from "../classes.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { action, ask, badge, button, card, cell, table } from "../parts.js";

const ENOUGH_EPISODES = 3;
const ENOUGH_TESTS = 30;
const UNTESTED = { count: 0, named: 0, episodes: 0 };

export function classesCard(model, scores, balance, changes) {
  const row = (label) => {
    const score = scores.classes.find((own) => sameClass(own.label, label)) ?? UNTESTED;
    const share = balance.classes.find((own) => sameClass(own.label, label));
    const healthy = isHealthy(label, model);
    const marking = healthy ? "Mark a fault" : "Mark healthy";
    return h(
      "tr",
      { "data-key": `=${label}` },
      h(
        "th",
        { scope: "row" },
        h(
          "div.row",
          chip(label, model),
          healthy && badge("good", "healthy"),
          share?.minority && badge("plain", "rare"),
        ),
      ),
      cell("Precision", precision(score)),
      cell("Recall", recall(score)),
      cell(
        "Episodes found",
        healthy || !score.episodes ? "–" : `${score.episodes_found} of ${score.episodes}`,
      ),
      h("td.advice", advice(label, score, healthy, scores.confusion_matrix)),
      h(
        "td.nowrap",
        button("Rename or merge…", () => askToRename(model, label, changes), {
          class: "quiet",
          "aria-label": `Rename or merge ${label}`,
        }),
        action(marking, () => changes.make(() => mark(model, label, !healthy)), {
          class: "quiet",
          "aria-label": `${marking}: ${label}`,
        }),
      ),
    );
  };
  const headings = ["Class", "Precision", "Recall", "Episodes found", "What to label next", "Change"];
  return card(
    "Classes",
    balance.imbalance_ratio > 1 && `Imbalance ${format.number(balance.imbalance_ratio, 3)} to 1`,
    table(headings, model.classes.map(row), "stacked.classes"),
  );
}

const figure = (text, note) => [h("strong", text), " ", h("span.muted.small.note", note)];

function precision({ precision, named, wrongly_named: wrong }) {
  if (!named) return "never answered";
  return figure(
    format.percent(precision),
    `${format.count(wrong)} of its ${format.plural(named, "answer")} false`,
  );
}

/** A share of a handful of tests would look surer than it is, so it is given as the counts alone. */
function recall({ recall, count }) {
  if (!count) return "not tested yet";
  const counts = `${format.count(Math.round(recall * count))} of ${format.count(count)} named`;
  return count < ENOUGH_TESTS ? figure(counts, "too few to judge") : figure(format.percent(recall), counts);
}

function advice(label, { count, episodes }, healthy, { labels, counts }) {
  const index = labels.findIndex((own) => sameClass(own, label));
  const mistakes = counts[index]?.with(index, 0) ?? [];
  const worst = Math.max(0, ...mistakes);
  if (!healthy && episodes > 0 && episodes < ENOUGH_EPISODES)
    return `Only ${format.plural(episodes, "episode")} so far: label another, best on another stream.`;
  if (count < ENOUGH_TESTS) return "Label more of it, so that it can be tested.";
  return (
    worst > count / 5 &&
    `Often taken for “${labels[mistakes.indexOf(worst)]}”: check both classes' labels, and add more.`
  );
}

async function mark(model, label, asHealthy) {
  const put = (normal) => send("PUT", modelPath(model.name), { normal });
  await put(asHealthy ? [...model.normal, label] : model.normal.filter((name) => !sameClass(name, label)));
  return { done: `“${label}” is now ${asHealthy ? "healthy" : "a fault"}.`, undo: () => put(model.normal) };
}

function askToRename(model, label, changes) {
  const name = classField("New name, or the class to merge it into", model, String(label));
  const rename = (from, to) => send("PATCH", classPath(model.name, from), { name: to });
  const warning = h(
    "p.muted",
    "Its labels, rules and scores follow. Undo takes back a new name, but not a merge.",
  );
  ask(`Rename or merge “${label}”`, [name.element, warning], "Save", () =>
    changes.make(async () => {
      const wanted = name.read();
      const isMerge = !sameClass(wanted, label) && model.classes.some((other) => sameClass(other, wanted));
      await rename(label, wanted);
      if (isMerge) return { done: `Merged “${label}” into “${wanted}”.` };
      return { done: `Renamed “${label}” to “${wanted}”.`, undo: () => rename(wanted, label) };
    }),
  );
}
