// One thing to do: what it is, where to see it, and the choices, each a click or a key away.

import { classField } from "../classes.js";
import { h } from "../dom.js";
import { healthyRunning } from "../first.js";
import { action, ask } from "../parts.js";

export const choice = (text, key, work, isPrimary) =>
  action([h("span", text), h("kbd", { "aria-hidden": "true" }, key)], work, {
    "aria-keyshortcuts": key,
    "data-key": key,
    class: isPrimary && "primary",
  });

export function workItem({ key, stream, href, marks, text, when, choices }) {
  return h(
    "li.work",
    { "data-key": key, "data-item": true, tabindex: 0 },
    h(
      "div.stack.tight",
      h(
        "div.row",
        h("a.name", { href, "aria-keyshortcuts": "o" }, stream),
        marks,
        h("span.muted.small", when),
      ),
      h("p", text),
    ),
    h("div.row", choices),
  );
}

/** `labelling(label, note)` gives the work for `changes`. */
export function askForName(stream, model, changes, labelling) {
  const [name, quiet] = [classField("What was it?", model), healthyRunning(model, true)];
  const note = h("input", { autocomplete: "off" });
  ask(`Label ${stream}`, [name.element, h("label", "Note", note), quiet.element], "Save label", () =>
    changes.make(quiet.around(name.read(), labelling(name.read(), note.value.trim() || undefined))),
  );
}
