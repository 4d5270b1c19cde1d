// A stream's present condition: its heading, and the banner of an open label.

import { h } from "../dom.js";
import * as format from "../format.js";
import { deleteLabel, editLabel } from "../labels.js";
import { action, badge } from "../parts.js";
import { statusChip } from "../status.js";
import { sensorStatuses } from "./sensors.js";

const MOST_SENSORS_NAMED = 3;

export function heading(stream, baseline) {
  const unwell =
    stream.status === "offline" ? [] : sensorStatuses(stream).filter(({ status }) => status !== "ok");
  const unnamed = unwell.length - MOST_SENSORS_NAMED;
  return h(
    "div.row.apart",
    h(
      "div.row.heading",
      h("h1", stream.name),
      statusChip({ status: stream.status, label: stream.state }),
      stream.since !== null && h("span.muted", `since ${format.time(Math.floor(stream.since))}`),
      unwell.slice(0, MOST_SENSORS_NAMED).map(({ name, status }) => badge("warn", `${name} ${status}`)),
      unnamed > 0 && h("span.muted", `and ${unnamed} more`),
    ),
    h("span.muted.baseline", `Baseline: ${describe(baseline)}`),
  );
}

function describe({ source, windows, needed }) {
  const count = format.plural(windows, "window");
  return {
    own: `its own, from ${count} labelled healthy`,
    fleet: "the fleet's, until it has one of its own",
    provisional: `provisional, from ${count} that nobody has labelled`,
    null: needed ? `none yet, ${format.plural(needed, "window")} to go` : "none yet",
  }[source];
}

export function openLabelBanner(stream, model, changes) {
  if (!stream.open_label) return null;
  const label = { ...stream.open_label, stream: stream.name };
  const newest = stream.prediction?.end ?? -Infinity;
  return h(
    "div.banner.warn.open-label",
    h(
      "span",
      h("strong", `“${label.label}” is open`),
      ` since ${format.time(label.start)}. New windows are learned with this label until it ends.`,
    ),
    newest > label.start
      ? action("End it now", () => changes.make(() => editLabel(model, label, { end: newest }, "Ended")))
      : action("Delete it", () => changes.make(() => deleteLabel(model, label))),
  );
}
