// The form that names a range. Its times can also be typed, to the second or finer.

import { h } from "../dom.js";
import { isClockTime, utcOffset } from "../format.js";
import { button, card, chip } from "../parts.js";

const MOST_SHORTCUTS = 8;

/** An input for a time, in the browser's zone or in plain seconds. */
function timeField(name, seconds) {
  const onClock = isClockTime(seconds);
  const input = h("input", { type: onClock ? "datetime-local" : "number", step: "any", required: true });
  input.valueAsNumber = onClock
    ? Math.round(1000 * (seconds + utcOffset(seconds)))
    : Number(seconds.toPrecision(15));
  const original = input.value;
  const typed = () => (onClock ? new Date(input.value).getTime() / 1000 : input.valueAsNumber);
  // Left alone it keeps its exact time, even in the hour that repeats when clocks go back.
  return {
    input,
    element: h("label", name, input),
    read: () => (input.value === original ? seconds : typed()),
  };
}

export function labelForm({ range, classes, onRange, onSave, onZoom, onCancel }) {
  const [from, to] = [timeField("From", range.start), timeField("To", range.end)];
  const name = h("input", {
    list: "classes",
    required: true,
    pattern: ".*\\S.*",
    autocomplete: "off",
    placeholder: "normal, or the fault's name",
  });
  const isOpen = h("input", { type: "checkbox" });
  const read = () => ({ start: from.read(), end: isOpen.checked ? null : to.read() });
  const shortcut = (label) => button(chip(label, classes), () => (name.value = label), { class: "shortcut" });

  function onchange() {
    to.input.disabled = isOpen.checked;
    const { start, end } = read();
    to.input.setCustomValidity(end !== null && end <= start ? "The end must come after the start." : "");
    if (from.input.validity.valid && to.input.validity.valid) onRange({ start, end });
  }

  function onsubmit(event) {
    event.preventDefault();
    // A class may be a number or a boolean: typing its name must not start a second class, of text.
    const known = (text) => classes.find((label) => String(label) === text);
    onSave({ ...read(), label: known(name.value) ?? known(name.value.trim()) ?? name.value.trim() });
  }

  const form = h(
    "form.stack",
    { onsubmit, onchange },
    h("label", "Label", name),
    h(
      "datalist",
      { id: "classes" },
      classes.map((label) => h("option", { value: String(label) })),
    ),
    h("div.row", classes.slice(0, MOST_SHORTCUTS).map(shortcut)),
    from.element,
    to.element,
    h("label.check", isOpen, "Still going on: keep teaching until it is ended"),
    h("div.row", h("button.primary", "Save label"), button("Cancel", onCancel)),
  );
  return card(
    "Label this range",
    button("Zoom to it", () => onZoom(read()), { class: "quiet" }),
    form,
  );
}
