// Small pieces that several pages share.

import { h, show } from "./dom.js";
import { count } from "./format.js";

const TOAST_MILLISECONDS = 10_000;
let toastTimer;

export const badge = (tone, text, title) => h(`span.badge.${tone}`, { title }, text);

export function tile(name, value, note) {
  return h("div.card.tile", h("span.muted", name), h("strong", value), h("span.muted.small", note));
}

export function card(title, aside, ...content) {
  return h(
    "section.card.stack",
    { "aria-label": title, "data-key": title },
    h("div.row.apart", h("h2", title), h("div.row.muted.small", aside)),
    content,
  );
}

export const empty = (title, ...content) =>
  h("section.card.empty", { "data-key": title }, h("h2", title), content);

/** A heading is text, or a whole `th`. On a phone the rows of a `stacked` table become blocks. */
export function table(headings, rows, kind = "plain-table") {
  const cells = headings.map((heading) => (heading instanceof Node ? heading : h("th", heading)));
  return h("div.scrolls", h(`table.${kind}`, h("thead", h("tr", cells)), h("tbody", rows)));
}

/** A cell of a stacked table, which shows its column's name on a phone. */
export const cell = (name, ...content) => h("td", { "data-name": name }, content);

export const button = (text, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, text);

/** A button that changes something. By a double click's second half another may lie there, so that half is ignored. */
export const action = (text, work, attributes) =>
  button(text, (event) => event.detail < 2 && work(), attributes);

/** `options` are pairs of a value and its text. */
export function select(name, options, chosen, onChoose) {
  return h(
    "select",
    { "aria-label": name, onchange: (event) => onChoose(event.target.value) },
    options.map(([value, text]) =>
      h("option", { value, selected: value === chosen, "data-key": `=${value}` }, text),
    ),
  );
}

export function pager({ offset, size, total }, onMove) {
  if (offset === 0 && total <= size) return null;
  return h(
    "div.row.apart",
    h("span.muted", `${count(offset + 1)} to ${count(Math.min(offset + size, total))} of ${count(total)}`),
    h(
      "div.row",
      button("Previous", () => onMove(Math.max(offset - size, 0)), { disabled: offset === 0 }),
      button("Next", () => onMove(offset + size), { disabled: offset + size >= total }),
    ),
  );
}

/** A form above the page, where live updates cannot disturb it. It closes once `onSubmit` gives true. */
export function ask(title, content, verb, onSubmit) {
  const close = () => dialog.close();
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await onSubmit()) close();
    else show(problem, document.querySelector("#toast span")?.textContent);
  };
  const problem = h("p.error", { role: "alert" });
  const buttons = h("div.row", h("button.primary", verb), button("Cancel", close));
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("form.stack", { onsubmit }, h("h2", title), content, problem, buttons),
  );
  document.getElementById("page").append(dialog);
  dialog.showModal();
}

/** A passing message. With no content it clears the last one. */
export function toast(...content) {
  const element = document.getElementById("toast");
  show(element, content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(element), TOAST_MILLISECONDS);
}
