// A model's classes: how they look, and the field that names one.

import { h } from "./dom.js";
import { button } from "./parts.js";

const HEALTHY_COLOUR = "#357a5f";
const COLOURS = [
  "#b85309",
  "#c0304d",
  "#1372a1",
  "#8a6508",
  "#a03fa0",
  "#5560d6",
  "#8c5a3c",
  "#0b787b",
  "#5c7311",
];
const MOST_SHORTCUTS = 8;

const folded = (label) => String(label).trim().toLowerCase();
export const sameClass = (one, other) => folded(one) === folded(other);
export const isHealthy = (label, model) => model.normal.some((name) => sameClass(name, label));

/** The class that "this is no fault" teaches. */
export const healthyClass = (model) =>
  model.classes.find((label) => isHealthy(label, model)) ?? model.normal[0];

/** A class keeps its colour from page to page: colours go round in the order of the model's classes. */
export function classColour(label, model) {
  if (isHealthy(label, model)) return HEALTHY_COLOUR;
  const faults = model.classes.filter((name) => !isHealthy(name, model));
  return COLOURS[(faults.includes(label) ? faults.indexOf(label) : faults.length) % COLOURS.length];
}

export const chip = (label, model) =>
  h("span.chip", { title: String(label), style: { "--tone": classColour(label, model) } }, String(label));

/** An input for a class's name, with the known ones a click away. */
export function classField(name, model, value = "") {
  const input = h("input", {
    list: "classes",
    value,
    required: true,
    pattern: ".*\\S.*",
    autocomplete: "off",
    placeholder: "normal, or the fault's name",
  });
  const shortcut = (label) => button(chip(label, model), () => (input.value = label), { class: "shortcut" });
  return {
    input,
    element: [
      h("label", name, input),
      h(
        "datalist",
        { id: "classes" },
        model.classes.map((label) => h("option", { value: String(label) })),
      ),
      h("div.row", model.classes.slice(0, MOST_SHORTCUTS).map(shortcut)),
    ],
    read: () => model.classes.find((label) => String(label) === input.value.trim()) ?? input.value.trim(),
  };
}
