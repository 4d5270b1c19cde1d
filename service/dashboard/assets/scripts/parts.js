// Small pieces that several pages share.

import { h, show } from "./dom.js";
import { percent } from "./format.js";

const CALM = /^(normal|ok|healthy|good)$/i;
const CALM_COLOUR = "#4b9477";
const COLOURS = [
  "#d9650b",
  "#d23c5a",
  "#1683b8",
  "#a6790a",
  "#b04ab0",
  "#5560d6",
  "#8c5a3c",
  "#0d8f93",
  "#6f8a14",
  "#64748b",
];
const TOAST_MILLISECONDS = 10_000;
let toastTimer;

/** A class keeps its colour from page to page: colours go round in the order that classes were learned. */
export function classColour(label, classes) {
  if (label === null) return "#98a3b3";
  if (CALM.test(label)) return CALM_COLOUR;
  const others = classes.filter((name) => !CALM.test(name));
  const index = others.includes(label) ? others.indexOf(label) : others.length;
  return COLOURS[index % COLOURS.length];
}

export const className = (label) => (label === null ? "no answer yet" : String(label));

export function chip(label, classes) {
  return h(
    "span.chip",
    { title: className(label), style: { "--tone": classColour(label, classes) } },
    className(label),
  );
}

export const badge = (tone, text, title) => h(`span.badge.${tone}`, { title }, text);

export function alertBadges(prediction) {
  const { novel, rare } = prediction;
  return [
    novel && badge("novel", "novel", "Unlike anything learned"),
    rare &&
      badge(
        "bad",
        `rare: ${rare.label}`,
        `The detector sees a class that is ${percent(rare.share)} of what was learned`,
      ),
  ];
}

export function meter(share, colour) {
  const style = { "--share": `${100 * (share ?? 0)}%`, ...(colour && { "--tone": colour }) };
  return h("span.meter", { style }, h("i"), percent(share));
}

export function tile(name, value, note, tone) {
  return h(
    tone ? `div.card.tile.${tone}` : "div.card.tile",
    h("span.muted", name),
    h("strong", value),
    h("span.muted.small", note),
  );
}

export function card(title, aside, ...content) {
  return h(
    "section.card.stack",
    { "aria-label": title },
    h("div.row.apart", h("h2", title), h("div.row.muted.small", aside)),
    content,
  );
}

export const empty = (title, ...content) => h("section.card.empty", h("h2", title), content);

export function table(headings, rows) {
  return h(
    "div.scrolls",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((text) => h("th", text)),
        ),
      ),
      h("tbody", rows),
    ),
  );
}

export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);

/** A passing message. With no content it clears the last one. */
export function toast(...content) {
  const element = document.getElementById("toast");
  show(element, content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(element), TOAST_MILLISECONDS);
}
