// Each sensor's health on one stream, and the choice of which to draw.

import { h } from "../dom.js";
import * as format from "../format.js";
import { card, table } from "../parts.js";
import { healthDot, sensorStatuses } from "../status.js";

export function sensorsCard(stream, model, isDrawn, onToggle) {
  const row = (sensor) => {
    const box = h("input", {
      type: "checkbox",
      checked: isDrawn(sensor.name),
      onchange: () => onToggle(sensor.name),
    });
    return h(
      "tr",
      h("td", h("label.check", box, sensor.name)),
      h("td.nowrap", healthDot(sensor, sensor.status)),
      h(
        "td.nowrap",
        { title: `Declared: ${format.rate(model.sensors[sensor.name].period)}` },
        sensor.rate ? format.rate(1 / sensor.rate) : "–",
      ),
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
