// The anomaly score and each sensor, one above another on the same time axis.

import { axis, draw, themeColour } from "../charts.js";
import { runs } from "./slots.js";

const NAME_PIXELS = 22;
const GAP_PIXELS = 8;
const BREAK = [null, null];
const GAP_PERIODS = 3;

export function drawBands(element, { range, slots, sensors }, marks, gutter) {
  const height = element.clientHeight;
  const rows = [anomalyRow(slots), ...sensors.map((sensor) => sensorRow(sensor, slots))];
  const layout = {
    margin: { l: gutter, r: 0, t: 0, b: 0, pad: 4, autoexpand: false },
    xaxis: axis({
      type: "linear",
      range: [range.start, range.end],
      tickvals: marks.map(({ time }) => time),
      showticklabels: false,
    }),
  };
  const traces = rows.flatMap(({ scale, lines }, row) => {
    const suffix = row ? row + 1 : "";
    const [bottom, top] = [1 - (row + 1) / rows.length, 1 - row / rows.length];
    const domain = [bottom + GAP_PIXELS / height, top - NAME_PIXELS / height];
    layout[`yaxis${suffix}`] = axis({ type: "linear", domain, nticks: 4, exponentformat: "e", ...scale });
    const levels = rows[row].levels.map(({ value, colour }) =>
      trace(
        [
          [range.start, value],
          [range.end, value],
        ],
        { line: { width: 1, dash: "dash", color: colour } },
      ),
    );
    return [...lines, ...levels].map((line) => ({ ...line, yaxis: `y${suffix}` }));
  });
  return draw(element, traces, layout, { staticPlot: true });
}

const trace = (points, look) => ({
  x: points.map(([x]) => x),
  y: points.map(([, y]) => y),
  mode: "lines",
  ...look,
});

/** One edge of an unbroken run of windows. */
function edge({ from, to, slots }, valueOf) {
  const middles = slots.map((slot) => [(slot.from + slot.end) / 2, valueOf(slot)]);
  return [[from, middles[0][1]], ...middles, [to, middles.at(-1)[1]]];
}

/** A fault may score hundreds, so the scale is that of log(1 + score), on which the limit stays in sight. */
function anomalyRow(slots) {
  const scored = runs(slots, (slot) => (slot.anomaly === null ? undefined : true));
  const points = scored.flatMap((run) => [...edge(run, (slot) => Math.log1p(slot.anomaly)), BREAK]);
  const highest = Math.max(2, ...slots.map((slot) => slot.anomaly ?? 0));
  const ticks = [highest < 30 && 0, 1, Number(highest.toPrecision(2))].filter((tick) => tick !== false);
  return {
    scale: {
      range: [0, 1.08 * Math.log1p(highest)],
      tickvals: ticks.map(Math.log1p),
      ticktext: ticks.map(String),
    },
    lines: [trace(points, { line: { width: 1.5, color: themeColour("text") } })],
    levels: [{ value: Math.log1p(1), colour: themeColour("bad") }],
  };
}

/** Its raw samples if the view is short enough to have them, and otherwise each window's low and high. */
function sensorRow(sensor, slots) {
  const line = { width: 1, color: themeColour("band-edge") };
  const usual = sensor.baseline ? [sensor.baseline.low, sensor.baseline.high] : [];
  const look = { line, fill: "toself", fillcolor: themeColour("band") };
  return {
    lines: [sensor.raw ? rawTrace(sensor, line) : trace(outline(slots, sensor.name), look)],
    levels: usual.map((value) => ({ value, colour: themeColour("good") })),
  };
}

function rawTrace({ raw: { t, v }, period, kind }, line) {
  const isHeld = kind === "held";
  const points = t.flatMap((time, index) => {
    const isAfterGap = !isHeld && time - t[index - 1] > GAP_PERIODS * period;
    return isAfterGap ? [BREAK, [time, v[index]]] : [[time, v[index]]];
  });
  const mode = t.length <= 200 ? "lines+markers" : "lines";
  return trace(points, { mode, marker: { size: 3 }, line: { ...line, shape: isHeld ? "hv" : "linear" } });
}

/** One closed shape for each unbroken run of windows, so that gaps and missing sensors stay blank. */
function outline(slots, sensor) {
  return runs(slots, (slot) => (slot.bands.get(sensor) ? true : undefined)).flatMap((run) => {
    const side = (name) => edge(run, (slot) => slot.bands.get(sensor)[name]);
    return [...side("high"), ...side("low").reverse(), BREAK];
  });
}
