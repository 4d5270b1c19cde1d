// Each sensor's health on one stream, and the choice of which to draw.

import { h } from "../dom.js";
import * as format from "../format.js";
import { card, table } from "../parts.js";

const SENSORS_AT_FIRST = 6;

/** Each sensor with one word for its health. An alarm outranks what its samples say. */
export function sensorStatuses(stream) {
  return Object.entries(stream.sensors).map(([name, health]) => {
    const isSilent = stream.status === "offline" || stream.silent.includes(name);
    return { ...health, name, status: isSilent ? "silent" : health.status };
  });
}

export class SensorChoice {
  preferred = null;
  toggled = new Set();

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** Of many sensors, those behind the alarms that the page opened with are drawn first. */
  prefer(names) {
    this.preferred ??= names;
  }

  drawn(model) {
    const names = Object.keys(model.sensors);
    const first = [...new Set([...this.preferred, ...names])].slice(0, SENSORS_AT_FIRST);
    return names.filter((name) => first.includes(name) !== this.toggled.has(name));
  }

  toggle(name) {
    if (!this.toggled.delete(name)) this.toggled.add(name);
    this.onChange();
  }

  card(stream, model) {
    const drawn = this.drawn(model);
    const row = (sensor) => {
      const box = h("input", {
        type: "checkbox",
        checked: drawn.includes(sensor.name),
        onchange: () => this.toggle(sensor.name),
      });
      return h(
        "tr",
        { "data-key": `=${sensor.name}` },
        h("td", h("label.check", box, sensor.name)),
        h("td.nowrap", h(`span.dot.${sensor.status === "ok" ? "good" : "warn"}`, sensor.status)),
        h("td.nowrap", sensor.rate ? format.rate(1 / sensor.rate) : "–"),
        h("td.nowrap", format.time(sensor.last_seen && Math.floor(sensor.last_seen))),
        h("td", format.count(sensor.late)),
        h("td", format.count(sensor.rejected)),
      );
    };
    const rows = sensorStatuses(stream)
      .filter(({ name }) => Object.hasOwn(model.sensors, name))
      .map(row);
    return card(
      "Sensors",
      "Ticked ones are drawn",
      h("div.short", table(["Sensor", "Health", "Rate", "Last seen", "Late", "Rejected"], rows)),
    );
  }
}
