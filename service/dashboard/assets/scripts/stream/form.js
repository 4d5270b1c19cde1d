// The form that names a range.

import { classField } from "../classes.js";
import { h } from "../dom.js";
import { button, card } from "../parts.js";
import { rangeFields } from "./times.js";

export function labelForm({ range, model, data, quiet, onRange, onSave, onZoom, onCancel }) {
  const name = classField("Label", model);
  const times = rangeFields(range, data);
  const note = h("input", { autocomplete: "off" });
  const isOpen = h("input", { type: "checkbox" });

  function oninput() {
    times.endInput.disabled = isOpen.checked;
    if (times.check()) onRange(times.read());
  }

  function onsubmit(event) {
    event.preventDefault();
    onSave({ ...times.read(), label: name.read(), note: note.value.trim() || undefined });
  }

  const form = h(
    "form.stack",
    { onsubmit, oninput },
    name.element,
    times.element,
    h("label.check", isOpen, "Still going on: keep teaching until it is ended"),
    h("label", "Note", note),
    quiet.element,
    h("div.row", h("button.primary", "Save label"), button("Cancel", onCancel)),
  );
  const zoom = button("Zoom to it", () => times.check() && onZoom(times.read()), { class: "quiet" });
  return card("Label this range", zoom, form);
}
