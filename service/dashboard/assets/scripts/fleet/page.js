// Fleet: every stream's state, confidence, alarms and sensor health.

import { alarmsCard, getAlarms } from "../alarms.js";
import { getAll, modelPath } from "../api.js";
import { h, show } from "../dom.js";
import { noStreams } from "../empty.js";
import * as format from "../format.js";
import { link } from "../links.js";
import { badge, button, card, chip, classColour, meter, table, tile } from "../parts.js";
import { alarmBadges, confidenceOf, healthSummary, stateOf, unwellSensors } from "../status.js";

const MOST_ROWS = 200;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

const isAlarmed = (stream) => alarmBadges(stream).length > 0;
const needsAttention = (stream) => isAlarmed(stream) || unwellSensors(stream).length > 0;

export function fleetPage({ root, model, live, signal }) {
  let [streams, alarms, search, onlyAttention] = [[], [], "", false];
  live.listen(`${modelPath(model.name)}/events`, { predictions: false });

  function render() {
    const matches = streams.filter(
      (stream) => stream.name.toLowerCase().includes(search) && (!onlyAttention || needsAttention(stream)),
    );
    const filters = [
      h("input", {
        type: "search",
        placeholder: "Find a stream",
        "aria-label": "Find a stream",
        oninput: find,
      }),
      button("Needs attention", toggleAttention, { "aria-pressed": String(onlyAttention) }),
    ];
    show(
      root,
      h("h1", "Fleet"),
      model.learned === 0 &&
        h("p.banner.warn", "Nothing has been learned yet. Open a stream and drag over a range to label it."),
      tiles(model, streams),
      h("div.with-side", card("Streams", filters, streamTable(model, matches)), alarmsCard(alarms, model)),
    );
  }

  function find(event) {
    search = event.target.value.toLowerCase();
    render();
  }

  function toggleAttention() {
    onlyAttention = !onlyAttention;
    render();
  }

  return async (current) => {
    model = current;
    [streams, alarms] = await Promise.all([
      getAll(`${modelPath(model.name)}/streams`, "streams", {}, signal),
      getAlarms(model, { limit: 8 }, signal),
    ]);
    streams.sort((one, other) => byName(one.name, other.name));
    if (streams.length) render();
    else if (!root.querySelector(".empty")) root.replaceChildren(noStreams(model));
  };
}

function tiles(model, streams) {
  const alarmed = streams.filter(isAlarmed).length;
  const unwell = streams.flatMap(unwellSensors).length;
  const sensors = Object.keys(model.sensors).length;
  return h(
    "div.tiles",
    tile("Streams", format.count(streams.length), `${format.plural(sensors, "sensor")} each`),
    tile("In alarm", format.count(alarmed), "rare class or novel state", alarmed ? "bad" : "good"),
    tile(
      "Sensor problems",
      format.count(unwell),
      `among ${format.plural(sensors * streams.length, "sensor")}`,
      unwell ? "warn" : "good",
    ),
    tile(
      "Windows learned",
      format.count(model.learned),
      `in ${format.plural(model.classes.length, "class", "classes")}`,
    ),
  );
}

function streamTable(model, streams) {
  if (!streams.length) return h("p.muted", "No stream matches.");
  const rows = streams.slice(0, MOST_ROWS).map((stream) => streamRow(model, stream));
  return [
    h("div.fleet", table(["Stream", "State", "Confidence", "Alarms", "Sensors", "Last window"], rows)),
    streams.length > MOST_ROWS &&
      h(
        "p.muted",
        `These are the first ${MOST_ROWS} of ${format.count(streams.length)}. Filter to see the others.`,
      ),
  ];
}

function streamRow(model, stream) {
  const state = stateOf(stream);
  const openLabel =
    stream.open_label &&
    badge("warn", `open label: ${stream.open_label.label}`, "Every new window is learned with this label");
  return h(
    "tr",
    h(
      "th",
      { scope: "row" },
      h("a", { href: link("stream", { model: model.name, stream: stream.name }) }, stream.name),
    ),
    h("td", chip(state, model.classes)),
    h("td", meter(confidenceOf(stream), classColour(state, model.classes))),
    h("td", h("div.row", alarmBadges(stream), openLabel)),
    h("td", healthSummary(stream)),
    h("td.muted.nowrap", format.time(stream.prediction?.end)),
  );
}
