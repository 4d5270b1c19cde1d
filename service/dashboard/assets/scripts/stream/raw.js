// What a zoomed-in view adds: raw samples, and one sensor's spectrum.

import { get } from "../api.js";
import { axis, draw, themeColour } from "../charts.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { select } from "../parts.js";

const ZOOMED_HOPS = 40;
const MOST_SAMPLES = 10_000;
const FEWEST_FOR_SPECTRUM = 16;

const isZoomed = ({ start, end }, { window, hop }) => end - start <= Math.max(ZOOMED_HOPS * hop, 2 * window);
const expectedSamples = ({ start, end }, { period }) => (period ? (end - start) / period : 0);

/** The sensors, with the `raw` samples of those that have few enough in view. */
export function withSamples(path, sensors, range, model, signal) {
  const add = async (sensor) => {
    if (!isZoomed(range, model) || sensor.kind === "state" || expectedSamples(range, sensor) > MOST_SAMPLES)
      return sensor;
    const reply = await get(
      `${path}/samples`,
      { ...range, sensor: sensor.name, limit: 2 * MOST_SAMPLES },
      signal,
    );
    const raw = reply.sensors[sensor.name];
    return raw?.t.length && reply.next == null ? { ...sensor, raw } : sensor;
  };
  return Promise.all(sensors.map(add));
}

export class Spectrum {
  heading = h("div.stack");
  chart = h("div.spectrum");
  element = h("section.card.stack", { "aria-label": "Spectrum", hidden: true }, this.heading, this.chart);
  wanted = null;

  constructor(path, { live, signal }) {
    Object.assign(this, { path, live, signal });
  }

  choose(sensor) {
    this.wanted = sensor;
    this.live.now();
  }

  async draw(sensors, range, model) {
    const fast = sensors
      .filter((sensor) => sensor.kind === "level" && expectedSamples(range, sensor) >= FEWEST_FOR_SPECTRUM)
      .sort((one, other) => one.period - other.period);
    this.element.hidden = !isZoomed(range, model) || !fast.length;
    if (this.element.hidden) return;
    const sensor = fast.find(({ name }) => name === this.wanted) ?? fast[0];
    const { hz, amplitude, start, end } = await get(
      `${this.path}/spectrum`,
      { ...range, sensor: sensor.name },
      this.signal,
    );
    const peak = amplitude.indexOf(Math.max(...amplitude));
    const caption = hz.length
      ? `${format.timeRange(start, end)}: the peak is ${format.quantity(amplitude[peak], sensor.unit)} at ${format.number(hz[peak], 3)} Hz.`
      : "Too few samples are kept for this range.";
    const picker = select(
      "Spectrum of",
      fast.map(({ name }) => [name, name]),
      sensor.name,
      (name) => this.choose(name),
    );
    show(this.heading, h("div.row.apart", h("h2", "Spectrum"), picker), h("p.muted", caption));
    this.chart.hidden = !hz.length;
    const line = { width: 1.5, color: themeColour("accent") };
    await draw(this.chart, [{ x: hz, y: amplitude, mode: "lines", line, hoverinfo: "x+y" }], {
      margin: { l: 50, r: 10, t: 6, b: 36 },
      dragmode: false,
      xaxis: axis({ title: { text: "Hz" }, rangemode: "tozero" }),
      yaxis: axis({ rangemode: "tozero", nticks: 4 }),
    });
  }
}
