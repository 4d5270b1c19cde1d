// Each sensor's low-to-high band, one above another on the same time axis.

import { axis, draw, themeColour } from "../charts.js";
import { runs } from "./slots.js";

const NAME_PIXELS = 22;
const GAP_PIXELS = 8;

export function drawBands(element, { range, slots, sensors }, marks, gutter) {
  const height = element.clientHeight;
  const layout = {
    margin: { l: gutter, r: 0, t: 0, b: 0, pad: 4, autoexpand: false },
    xaxis: axis({
      type: "linear",
      range: [range.start, range.end],
      tickvals: marks.map(({ time }) => time),
      showticklabels: false,
    }),
  };
  const traces = sensors.map(({ name }, row) => {
    const suffix = row ? row + 1 : "";
    const [bottom, top] = [1 - (row + 1) / sensors.length, 1 - row / sensors.length];
    const domain = [bottom + GAP_PIXELS / height, top - NAME_PIXELS / height];
    layout[`yaxis${suffix}`] = axis({ type: "linear", domain, nticks: 4, exponentformat: "e" });
    return {
      ...outline(slots, name),
      yaxis: `y${suffix}`,
      mode: "lines",
      fill: "toself",
      fillcolor: themeColour("band"),
      line: { width: 1, color: themeColour("band-edge") },
    };
  });
  return draw(element, traces, layout, { staticPlot: true });
}

/** One closed shape for each unbroken run of windows, so that gaps and missing sensors stay blank. */
function outline(slots, sensor) {
  const points = runs(slots, (slot) => (slot.bands.get(sensor) ? true : undefined)).flatMap(
    ({ from, to, slots: run }) => {
      const edge = (side) => {
        const middles = run.map((slot) => [(slot.from + slot.end) / 2, slot.bands.get(sensor)[side]]);
        return [[from, middles[0][1]], ...middles, [to, middles.at(-1)[1]]];
      };
      return [...edge("high"), ...edge("low").reverse(), [null, null]];
    },
  );
  return { x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}
