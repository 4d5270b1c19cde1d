// Stream: one device's anomaly score, sensors, answers and labels over time. Labels are made here.

import { alarmsCard } from "../alarms.js";
import { get, getAll, modelPath, streamPath, unlessMissing } from "../api.js";
import { h, show } from "../dom.js";
import { noStreams, unknown } from "../empty.js";
import { healthyRunning } from "../first.js";
import * as format from "../format.js";
import { addLabel, LabelList } from "../labels.js";
import { link } from "../links.js";
import { button, empty } from "../parts.js";
import { labelForm } from "./form.js";
import { Panel } from "./panel.js";
import { Spectrum, withSamples } from "./raw.js";
import { SensorChoice } from "./sensors.js";
import { toSlots } from "./slots.js";
import { heading, openLabelBanner } from "./summary.js";
import { Timeline } from "./timeline.js";
import { isOutside, outsideWarning } from "./times.js";
import { View } from "./view.js";

const POINTS = 600;
const AREAS = ["heading", "banner", "controls", "waiting", "alarms", "labels", "sensors"];

export function streamPage(context) {
  if (context.place.stream === undefined) return (model) => openFirstStream(model, context);
  const page = new StreamPage(context);
  return (model) => page.refresh(model);
}

async function openFirstStream(model, { root, signal }) {
  const { streams } = await get(`${modelPath(model.name)}/fleet`, { sort: "status", limit: 1 }, signal);
  if (streams.length) location.replace(link("stream", { model: model.name, stream: streams[0].name }));
  else show(root, noStreams(model));
}

class StreamPage {
  areas = Object.fromEntries(AREAS.map((name) => [name, h("div")]));

  constructor(context) {
    const { root, model, place, live, changes, signal } = context;
    Object.assign(this, { root, model, name: place.stream, changes, signal });
    this.path = streamPath(model.name, this.name);
    this.view = new View(model, place, () => live.now());
    this.timeline = new Timeline(
      model.hop,
      (range) => this.startLabel(range),
      (slot) => this.panel.choose(slot.shownEnd),
    );
    this.panel = new Panel(this.path, this.timeline, context);
    this.spectrum = new Spectrum(this.path, context);
    this.labels = new LabelList(context, this.name);
    this.sensors = new SensorChoice(() => live.now());
    const { heading, banner, controls, waiting, alarms, labels, sensors } = this.areas;
    this.chart = h("section.card.stack", controls, this.timeline.element, this.timeline.readout);
    this.layout = [
      heading,
      banner,
      h("div.with-side", h("div.stack", waiting, this.chart, this.spectrum.element), this.panel.element),
      h("div.stream-details", labels, sensors, alarms),
    ];
    const onKey = ({ key, target }) =>
      key === "Escape" && !target.closest("dialog") && this.panel.choose(null);
    document.addEventListener("keydown", onKey, { signal });
    live.listen(`${modelPath(model.name)}/events`, { stream: this.name });
  }

  async refresh(model) {
    const { areas, view, path, signal } = this;
    this.model = model;
    const stream = await get(path, {}, signal).catch(unlessMissing);
    if (!stream) return show(this.root, unknown("stream", this.name, link("fleet", { model: model.name })));
    const hasWindows = stream.prediction !== null && stream.first_start !== null;
    if (hasWindows) view.setExtent(stream.first_start, stream.prediction.end);
    const [baseline, { alarms }, labelsCard] = await Promise.all([
      get(`${path}/baseline`, {}, signal),
      get(`${modelPath(model.name)}/alarms`, { stream: this.name, limit: 4 }, signal),
      this.labels.card(model, (label) => isOutside(label, view) && "outside the data"),
    ]);
    if (!this.chart.isConnected) this.root.replaceChildren(...this.layout);
    this.baseline = baseline;
    this.sensors.prefer(alarms.flatMap((alarm) => alarm.sensors));
    show(areas.heading, heading(stream, baseline));
    show(areas.banner, openLabelBanner(stream, model, this.changes));
    show(areas.labels, labelsCard);
    show(areas.sensors, this.sensors.card(stream, model));
    show(areas.alarms, alarmsCard(alarms, model));
    show(areas.waiting, !hasWindows && waitingForWindows(model));
    this.chart.hidden = !hasWindows;
    if (hasWindows) await this.drawChart(view.range);
  }

  async drawChart(range) {
    const { model, baseline, path, signal } = this;
    const drawn = this.sensors.drawn(model).map((name) => ({
      ...model.sensors[name],
      name,
      baseline: Object.hasOwn(baseline.sensors, name) ? baseline.sensors[name] : null,
    }));
    // The server gives windows that end inside a range, so ask for those that straddle the edges too.
    const wider = { start: range.start - model.hop, end: range.end + model.hop, points: POINTS };
    const [timeline, labels, sensors] = await Promise.all([
      get(`${path}/timeline`, wider, signal),
      getAll(`${path}/labels`, "labels", range, signal),
      withSamples(path, drawn, range, model, signal),
    ]);
    const slots = toSlots(timeline, model);
    show(this.areas.controls, this.controls(range, sensors, timeline.truncated));
    await Promise.all([
      this.timeline.draw({ range, slots, labels, sensors, model }),
      this.panel.explain(slots, this.view.last),
      this.spectrum.draw(sensors, range, model),
    ]);
  }

  controls(range, sensors, isTruncated) {
    const all = Object.keys(this.model.sensors).length;
    const notes = format.line(
      format.timeRange(range.start, range.end),
      format.isClockTime(range.end) && format.zone(range.end),
      sensors.length < all && `${sensors.length} of ${all} sensors`,
      isTruncated && "too many windows to draw the oldest: zoom in",
    );
    const labelAll = button("Label…", () => this.startLabel(this.view.range), {
      title: "Label a range by typing its times (l)",
      "aria-keyshortcuts": "l",
    });
    return h(
      "div.stack",
      h("div.row.apart", h("span.muted", notes), h("div.row", labelAll, this.view.controls(this.panel.at))),
      isOutside(range, this.view) && h("p.banner.warn", outsideWarning(range, this.view)),
    );
  }

  startLabel(range) {
    const { model, panel, view } = this;
    const quiet = healthyRunning(model, this.baseline.source === "provisional");
    const form = labelForm({
      range,
      model,
      data: view,
      quiet,
      onRange: (selection) => this.timeline.highlight({ selection }),
      onSave: async (body) => {
        const work = quiet.around(body.label, () => addLabel(model, this.name, body));
        if (await this.changes.make(work)) panel.choose(null);
      },
      onZoom: ({ start, end }) => view.goTo({ start, end: end ?? view.last }),
      onCancel: () => panel.choose(null),
    });
    panel.showForm(form, range);
  }
}

function waitingForWindows({ window }) {
  const advice = window
    ? `A window of ${format.duration(window)} closes once every sensor has reported up to its end. The table below shows who is behind.`
    : "The model is still working out its sensors' periods from their first samples.";
  return empty("No window has closed yet", h("p.muted", advice));
}
