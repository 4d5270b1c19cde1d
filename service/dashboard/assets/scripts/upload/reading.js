// How a file was read.

import { h } from "../dom.js";
import * as format from "../format.js";
import { cell, table } from "../parts.js";

const MOST_STREAMS_NAMED = 8;

export function reading(summary, settings) {
  const spans = Object.values(summary.streams);
  const first = spans.reduce((least, { first }) => Math.min(least, first), Infinity);
  const last = spans.reduce((most, { last }) => Math.max(most, last), -Infinity);
  const names = Object.keys(summary.streams);
  const rows = Object.entries(summary.sensors).map(([name, sensor]) =>
    h(
      "tr",
      h("th", { scope: "row" }, name),
      cell("Kind", sensor.kind),
      cell("Rate", sensor.period ? format.rate(sensor.period) : "on change"),
      cell("Range", sensor.low == null ? "–" : format.range(sensor.low, sensor.high, sensor.unit)),
      cell("Samples", format.count(sensor.samples)),
    ),
  );
  const leftOut = ({ count, reason, example }) =>
    h("li", `${format.count(count)} × `, settings.linked(reason), example && ` (first: ${example})`);
  return [
    h(
      "p",
      h("strong", format.plural(summary.samples, "sample")),
      ` from ${format.timeRange(first, last)}`,
      format.isClockTime(first) && ` (${format.zone(first)})`,
      summary.episodes > 0 && `, with ${format.plural(summary.episodes, "labelled episode")}`,
      `. ${format.plural(names.length, "stream")}: ${names.slice(0, MOST_STREAMS_NAMED).join(", ")}`,
      names.length > MOST_STREAMS_NAMED && ", …",
    ),
    h(
      "ul.bullets",
      summary.inferred.map((line) => h("li", settings.linked(line))),
    ),
    h("div.tall", table(["Sensor", "Kind", "Rate", "Range", "Samples"], rows, "stacked")),
    summary.left_out.length > 0 && [h("h3", "Left out"), h("ul.bullets", summary.left_out.map(leftOut))],
  ];
}
