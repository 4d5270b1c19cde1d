// A model that knows faults alone names one for every window. So its first fault comes with healthy running.

import { get, modelPath } from "./api.js";
import { healthyClass, isHealthy } from "./classes.js";
import { h } from "./dom.js";
import { plural } from "./format.js";
import { addLabel } from "./labels.js";

const MOST_SUGGESTIONS = 30;
const NOTE = "Quiet before the first fault was labelled";

/** A tick box, for a model with no class yet. `around(label, work)` gives the work for `Changes.make`. */
export function healthyRunning(model, isTicked) {
  const healthy = healthyClass(model);
  const isOffered = model.classes.length === 0 && healthy !== undefined;
  const box = h("input", { type: "checkbox", checked: isOffered && isTicked });
  const text = `With a fault, also label the streams' quiet time “${healthy}”, to tell the two apart`;
  return {
    element: isOffered && h("label.check", box, text),
    around: (label, work) =>
      box.checked && !isHealthy(label, model) ? () => afterQuietTime(model, work) : work,
  };
}

async function afterQuietTime(model, work) {
  const { suggestions } = await get(`${modelPath(model.name)}/suggestions`, { limit: MOST_SUGGESTIONS });
  const quiet = await Promise.all(
    suggestions
      .filter(({ kind }) => kind === "no_baseline")
      .map(({ stream, start, end, label }) => addLabel(model, stream, { start, end, label, note: NOTE })),
  );
  const { done, undo } = await work();
  return {
    done: quiet.length ? `${done} The quiet time of ${plural(quiet.length, "stream")} is now healthy.` : done,
    undo: () => undo().then(() => Promise.all(quiet.map((each) => each.undo()))),
  };
}
