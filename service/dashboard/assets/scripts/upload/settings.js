// What a user can say about a file. The reader's messages name these as flags, which become links to the fields.

import { h } from "../dom.js";
import { button } from "../parts.js";

const LIST = "names, with commas between";
const YES_OR_NO = { true: "yes", false: "no" };
const SETTINGS = {
  time_column: { title: "Time column" },
  time_zone: { title: "Time zone", hint: `such as ${Intl.DateTimeFormat().resolvedOptions().timeZone}` },
  day_first: { title: "Day before month", choices: YES_OR_NO, flags: ["--day-first", "--month-first"] },
  time_unit: { title: "Unit of numeric times", choices: { s: "s", ms: "ms", us: "µs", ns: "ns" } },
  stream_column: { title: "Device columns", hint: LIST, isList: true },
  stream: { title: "Device name" },
  sensor_column: { title: "Column of sensor names" },
  value_column: { title: "Value columns", hint: LIST, isList: true },
  label_column: { title: "Label column" },
  ignore: { title: "Columns to ignore", hint: LIST, isList: true },
  missing: { title: "Codes for a missing value", hint: "such as -999, 32767", isList: true },
  period: { title: "Periods", hint: "such as flow=0.1", isList: true },
  kind: { title: "Kinds of sensor", hint: "such as energy=counter", isList: true },
  rate: { title: "Rows a second, if it has no times" },
  decimal: { title: "Decimal mark", choices: { ".": "point", ",": "comma" } },
  encoding: { title: "Encoding", hint: "such as cp1252" },
  sheet: { title: "Sheet" },
  keep_first: { title: "Keep the first of two values", choices: YES_OR_NO },
  window: { title: "Window in seconds" },
  hop: { title: "Hop in seconds" },
};

const flagsOf = (name) => SETTINGS[name].flags ?? [`--${name.replaceAll("_", "-")}`];

export class Settings {
  inputs = new Map(Object.entries(SETTINGS).map(([name, setting]) => [name, input(setting)]));
  element = h(
    "details",
    h("summary", "Read it another way"),
    h(
      "div.fields",
      [...this.inputs].map(([name, field]) => h("label", SETTINGS[name].title, field)),
    ),
  );

  values() {
    const read = (name, { value }) =>
      SETTINGS[name].isList ? value.split(",").map((part) => part.trim()) : value.trim();
    return Object.fromEntries([...this.inputs].map(([name, field]) => [name, read(name, field)]));
  }

  clear() {
    for (const field of this.inputs.values()) field.value = "";
  }

  /** The text, with each flag in it as a button that leads to its field. */
  linked(text) {
    return text.split(/(--[a-z][a-z-]*)/).map((part) => {
      const name = [...this.inputs.keys()].find((name) => flagsOf(name).includes(part));
      return name ? button(SETTINGS[name].title, () => this.reveal(name), { class: "quiet inline" }) : part;
    });
  }

  reveal(name) {
    this.element.open = true;
    this.inputs.get(name).focus();
  }
}

function input({ choices, hint }) {
  if (!choices) return h("input", { placeholder: hint, autocomplete: "off" });
  const options = Object.entries(choices).map(([value, text]) => h("option", { value }, text));
  return h("select", h("option", { value: "" }, "as inferred"), options);
}
