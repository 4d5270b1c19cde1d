// Changes to a stream's labels, each with its undo, and the list of labels.

import { send } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { button, card, chip, toast } from "../parts.js";

const MOST_LISTED = 100;

export class LabelEditor {
  undoSteps = [];
  // A label that is put back gets a new id, which older undo steps must follow.
  newIds = new Map();
  isBusy = false;

  constructor(streamPath, onChange) {
    this.path = `${streamPath}/labels`;
    this.onChange = onChange;
  }

  add({ start, end, label }) {
    return this.change(async () => {
      const reply = await send("POST", this.path, { start, end, label });
      this.undoSteps.push(() => send("DELETE", this.pathOf(reply.id)));
      return [`Labelled “${label}”`, reply];
    });
  }

  remove({ id, start, end, label }) {
    return this.change(async () => {
      const reply = await send("DELETE", this.pathOf(id));
      this.undoSteps.push(async () => {
        const restored = await send("POST", this.path, { start, end, label });
        this.newIds.set(id, restored.id);
        return restored;
      });
      return [`Deleted “${label}”`, reply];
    });
  }

  close({ id, label }, end) {
    return this.change(async () => {
      const reply = await send("PATCH", this.pathOf(id), { end });
      this.undoSteps.push(() => send("PATCH", this.pathOf(id), { end: null }));
      return [`Ended “${label}”`, reply];
    });
  }

  undo() {
    return this.change(async () => {
      const reply = await this.undoSteps
        .at(-1)()
        .catch((error) => {
          if (error.status === 404) this.undoSteps.pop();
          throw error;
        });
      this.undoSteps.pop();
      return ["Undone", reply];
    });
  }

  undoButton() {
    return button("Undo", () => this.undo(), { disabled: this.undoSteps.length === 0 });
  }

  pathOf(id) {
    return this.newIds.has(id) ? this.pathOf(this.newIds.get(id)) : `${this.path}/${id}`;
  }

  /** One change at a time, so that a double click does not make two. Says whether it was made. */
  async change(action) {
    if (this.isBusy) return false;
    this.isBusy = true;
    const stepsBefore = this.undoSteps.length;
    try {
      const [done, reply] = await action();
      toast(h("span", outcome(done, reply)), this.undoSteps.length > stepsBefore && this.undoButton());
      return true;
    } catch (error) {
      toast(h("span", error.message));
      return false;
    } finally {
      this.isBusy = false;
      this.onChange();
    }
  }
}

function outcome(done, { windows, unlearned, messages }) {
  const effects = [
    (windows > 0 || unlearned === 0) && `${format.plural(windows, "window")} learned`,
    unlearned > 0 && `${format.plural(unlearned, "window")} unlearned`,
  ];
  return [`${done}: ${effects.filter(Boolean).join(", ")}.`, ...messages].join(" ");
}

export function openLabelBanner(stream, editor) {
  const label = stream.open_label;
  if (!label) return null;
  const newest = stream.prediction?.end ?? -Infinity;
  return h(
    "div.banner.warn.open-label",
    h(
      "span",
      h("strong", `“${label.label}” is open`),
      ` since ${format.time(label.start)}. Every new window is learned with this label until it ends.`,
    ),
    newest > label.start
      ? button("End it now", () => editor.close(label, newest))
      : button("Delete it", () => editor.remove(label)),
  );
}

export function labelsCard(labels, classes, editor) {
  const item = (record) =>
    h(
      "li.label",
      h(
        "div.row",
        chip(record.label, classes),
        h(
          "span.muted",
          record.open
            ? `from ${format.time(record.start)}, still open`
            : format.timeRange(record.start, record.until),
        ),
      ),
      button("Delete", () => editor.remove(record), {
        class: "quiet",
        "aria-label": `Delete ${record.label}`,
      }),
    );
  return card(
    "Labels in view",
    editor.undoButton(),
    labels.length
      ? h("ul.list.short", labels.slice(-MOST_LISTED).reverse().map(item))
      : h("p.muted", "None. Drag over the chart to add one."),
    labels.length > MOST_LISTED &&
      h("p.muted.small", `These are the newest ${MOST_LISTED}. Zoom in to see the others.`),
  );
}
