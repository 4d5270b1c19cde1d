// Changes to labels, each with its undo, and the list of a model's or a stream's labels.

import { get, modelPath, send, streamPath } from "./api.js";
import { chip, classField } from "./classes.js";
import { h } from "./dom.js";
import * as format from "./format.js";
import { linkToRange } from "./links.js";
import { action, ask, badge, button, card, pager, select } from "./parts.js";

const PAGE_SIZE = 10;

export const labelPath = (model, { stream, id }) => `${streamPath(model.name, stream)}/labels/${id}`;

/** Each function below is one piece of work for `Changes.make`. */
export async function addLabel(model, stream, body) {
  const reply = await send("POST", `${streamPath(model.name, stream)}/labels`, body);
  return {
    done: outcome("Labelled", reply),
    undo: () => send("DELETE", labelPath(model, { ...reply, stream })),
  };
}

export async function deleteLabel(model, label) {
  const path = labelPath(model, label);
  return {
    done: outcome("Deleted", await send("DELETE", path)),
    undo: () => send("POST", `${path}/restore`),
  };
}

async function restoreLabel(model, label) {
  const path = labelPath(model, label);
  return {
    done: outcome("Restored", await send("POST", `${path}/restore`)),
    undo: () => send("DELETE", path),
  };
}

export async function editLabel(model, label, fields, verb = "Changed to") {
  const path = labelPath(model, label);
  const before = Object.fromEntries(Object.keys(fields).map((name) => [name, label[name] ?? null]));
  return { done: outcome(verb, await send("PATCH", path, fields)), undo: () => send("PATCH", path, before) };
}

function outcome(verb, { label, windows, unlearned, messages }) {
  const effects = [
    (windows > 0 || unlearned === 0) && `${format.plural(windows, "window")} learned`,
    unlearned > 0 && `${format.plural(unlearned, "window")} unlearned`,
  ];
  return [`${verb} “${label}”: ${effects.filter(Boolean).join(", ")}.`, ...messages].join(" ");
}

/** Newest first, a page at a time. A deleted label keeps its row, from which it can be restored. */
export class LabelList {
  query = { offset: 0, label: "" };
  cursors = new Map();

  /** With no `stream`, it lists every stream's. */
  constructor({ live, changes, signal }, stream) {
    Object.assign(this, { live, changes, signal, stream });
  }

  choose(changes) {
    Object.assign(this.query, { offset: 0 }, changes);
    this.live.now();
  }

  /** `warningOf(label)` may give a few words to show beside a label. */
  async card(model, warningOf = () => null) {
    if (!model.classes.some((label) => String(label) === this.query.label)) this.query.label = "";
    const { offset, label } = this.query;
    const filters = { label, stream: this.stream, deleted: "any" };
    const query = { ...filters, order: "newest", after: this.cursors.get(offset), limit: PAGE_SIZE };
    const { labels, total, next } = await get(`${modelPath(model.name)}/labels`, query, this.signal);
    this.cursors.set(offset + PAGE_SIZE, next);
    const classes = [["", "All classes"], ...model.classes.map((label) => [String(label), String(label)])];
    return card(
      "Labels",
      [
        select("Labels of class", classes, query.label, (label) => this.choose({ label })),
        this.changes.undoButton(),
      ],
      labels.length
        ? h(
            "ul.list",
            labels.map((label) => this.item(model, label, warningOf(label))),
          )
        : h("p.muted", "None. Drag over a stream's chart to add one."),
      pager({ offset, size: PAGE_SIZE, total }, (offset) => this.choose({ offset })),
    );
  }

  item(model, label, warning) {
    const control = (verb, work) =>
      action(verb, work, { class: "quiet", "aria-label": `${verb} ${label.label}` });
    const make = (work) => () => this.changes.make(() => work(model, label));
    const end = label.deleted ? label.end : label.until;
    const when = format.line(!this.stream && label.stream, format.timeRange(label.start, end));
    return h(
      label.deleted ? "li.label.deleted" : "li.label",
      { "data-key": label.id },
      h(
        "div.row",
        chip(label.label, model),
        label.stream_deleted
          ? h("span", when, " (the stream was deleted)")
          : h("a", { href: linkToRange(model, { ...label, end }) }, when),
        label.deleted ? badge("plain", "deleted") : label.open && badge("warn", "still open"),
        warning && badge("warn", warning),
        label.note && h("span.muted", label.note),
      ),
      h(
        "div.row.fixed",
        button("Edit", () => this.edit(model, label), {
          class: "quiet",
          hidden: label.deleted,
          "aria-label": `Edit ${label.label}`,
        }),
        label.deleted ? control("Restore", make(restoreLabel)) : control("Delete", make(deleteLabel)),
      ),
    );
  }

  edit(model, label) {
    const name = classField("Class", model, String(label.label));
    const note = h("input", { value: label.note, autocomplete: "off" });
    ask("Edit the label", [name.element, h("label", "Note", note)], "Save", () =>
      this.changes.make(() =>
        editLabel(model, label, { label: name.read(), note: note.value.trim() || null }),
      ),
    );
  }
}
