// Θ and the number of rules over time.

import { axis, draw, themeColour } from "../charts.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { card } from "../parts.js";

export function historyCharts() {
  const [theta, rules] = [h("div.history"), h("div.history")];
  return {
    element: h(
      "div.halves",
      card("Θ over time", "How large a rule may grow", theta),
      card("Rules over time", "Growth, less pruning", rules),
    ),
    draw: (points) => Promise.all([drawLine(theta, points, "theta"), drawLine(rules, points, "rules")]),
  };
}

/** Time is counted in what was learned: a backfill teaches days of data within seconds of the server's clock. */
function drawLine(element, points, field) {
  const trace = {
    x: points.map(({ learned }) => learned),
    y: points.map((point) => point[field]),
    text: points.map(
      (point) =>
        `${format.number(point[field])} after ${format.count(point.learned)} learned, at ${format.time(point.time)}`,
    ),
    hoverinfo: "text",
    mode: points.length > 2 ? "lines" : "lines+markers",
    line: { width: 2, color: themeColour("accent") },
  };
  return draw(element, [trace], {
    margin: { l: 42, r: 10, t: 6, b: 40 },
    hovermode: "closest",
    dragmode: false,
    xaxis: axis({ title: { text: "Windows and rows learned" }, rangemode: "tozero" }),
    yaxis: axis({ rangemode: "tozero", nticks: 5 }),
  });
}
