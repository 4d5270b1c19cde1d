// A range that is worth labelling.

import { healthyClass, isHealthy } from "../classes.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { addLabel } from "../labels.js";
import { linkToRange } from "../links.js";
import { askForName, choice, workItem } from "./item.js";

const MOST_SIMILAR = 3;

export function suggestionItem(suggestion, model, changes) {
  const { stream, start, end, label: proposed } = suggestion;
  const labelling = (label, note) => () => addLabel(model, stream, { start, end, label, note });
  const label = (label) => changes.make(labelling(label));
  const healthy = proposed != null && isHealthy(proposed, model) ? undefined : healthyClass(model);
  const isDoubt = suggestion.kind === "contradicted";
  const similar = suggestion.similar
    .slice(0, MOST_SIMILAR)
    .map((place, index) => [
      index > 0 && ", ",
      h("a", { href: linkToRange(model, place) }, `${place.stream} at ${format.time(place.start)}`),
    ]);
  return workItem({
    key: `${suggestion.kind} ${start} ${stream}`,
    stream,
    href: linkToRange(model, suggestion),
    text: [suggestion.reason, similar.length > 0 && [" Compare ", similar]],
    when: format.timeRange(start, end),
    choices: [
      proposed != null &&
        choice(`${isDoubt ? "Change to" : "Label"} ${proposed}`, "c", () => label(proposed), !isDoubt),
      choice("Name it…", "e", () => askForName(stream, model, changes, labelling)),
      healthy !== undefined && choice("No fault", "n", () => label(healthy)),
    ],
  });
}
