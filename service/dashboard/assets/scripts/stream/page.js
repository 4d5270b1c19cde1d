// Stream: one device's sensors, predictions and labels over time. Labels are made here.

import { alarmsCard, getAlarms } from "../alarms.js";
import { get, getAll, modelPath, streamPath } from "../api.js";
import { h, show } from "../dom.js";
import { noStreams, unknown } from "../empty.js";
import * as format from "../format.js";
import { link } from "../links.js";
import { button, card, chip, empty } from "../parts.js";
import { alarmBadges, confidenceOf, healthSummary, stateOf, unwellSensors } from "../status.js";
import { explainWindow } from "./explanation.js";
import { labelForm } from "./form.js";
import { LabelEditor, labelsCard, openLabelBanner } from "./labels.js";
import { sensorsCard } from "./sensors.js";
import { toSlots } from "./slots.js";
import { Timeline } from "./timeline.js";
import { View } from "./view.js";

const SENSORS_AT_FIRST = 6;
const POINTS = 600;

export function streamPage(context) {
  if (context.stream === null) return (model) => openFirstStream(model, context);
  const page = new StreamPage(context);
  return (model) => page.refresh(model);
}

async function openFirstStream(model, { root, signal }) {
  const { streams } = await get(`${modelPath(model.name)}/streams`, { limit: 1 }, signal);
  if (streams.length) location.replace(link("stream", { model: model.name, stream: streams[0].name }));
  else if (!root.firstChild) root.append(noStreams(model));
}

/** Null where the server has no such thing. */
const unlessMissing = (error) => (error.status === 404 ? null : Promise.reject(error));

class StreamPage {
  areas = Object.fromEntries(
    ["heading", "banner", "controls", "waiting", "panel", "alarms", "labels", "sensors"].map((name) => [
      name,
      h("div"),
    ]),
  );
  toggledSensors = new Set();
  isLabelling = false;

  constructor({ root, model, stream, at, live, signal }) {
    Object.assign(this, { root, model, name: stream, live, signal, chosenEnd: at });
    this.path = streamPath(model.name, stream);
    this.view = new View(model.hop, at, () => live.now());
    this.editor = new LabelEditor(this.path, () => live.now());
    this.timeline = new Timeline(
      model.hop,
      (range) => this.startLabel(range),
      (slot) => this.choose(slot.shownEnd),
    );
    const { heading, banner, controls, waiting, panel, alarms, labels, sensors } = this.areas;
    this.chart = h("section.card.stack", controls, this.timeline.element, this.timeline.readout);
    this.layout = [
      heading,
      banner,
      h("div.with-side", h("div", waiting, this.chart), panel),
      h("div.stream-details", labels, sensors, alarms),
    ];
    document.addEventListener("keydown", ({ key }) => key === "Escape" && this.choose(null), { signal });
    live.listen(`${modelPath(model.name)}/events`, { stream });
  }

  async refresh(model) {
    this.model = model;
    const stream = await get(this.path, {}, this.signal).catch(unlessMissing);
    if (!stream)
      return this.root.replaceChildren(unknown("stream", this.name, link("fleet", { model: model.name })));
    const hasWindows = stream.prediction !== null && stream.first_start !== null;
    if (hasWindows) this.view.setExtent(stream.first_start, stream.prediction.end);
    const range = hasWindows ? this.view.range : null;
    const [labels, alarms, slots] = await Promise.all([
      getAll(`${this.path}/labels`, "labels", range, this.signal),
      getAlarms(model, { stream: this.name, limit: 4 }, this.signal),
      range && this.getSlots(range),
      this.showExplanation(this.chosenEnd ?? stream.prediction?.end),
    ]);
    if (!this.chart.isConnected) this.root.replaceChildren(...this.layout);
    this.showDetails(stream, labels, alarms);
    this.chart.hidden = !hasWindows;
    show(this.areas.waiting, !hasWindows && waitingForWindows(model));
    if (hasWindows) await this.drawChart(range, slots, labels);
  }

  async getSlots({ start, end }) {
    const { window, hop } = this.model;
    // The server gives windows wholly inside a range, so ask for those that straddle the edges too.
    const timeline = await get(
      `${this.path}/timeline`,
      { start: start - window - hop, end: end + hop, points: POINTS },
      this.signal,
    );
    this.isTruncated = timeline.truncated;
    return toSlots(timeline, this.model);
  }

  showDetails(stream, labels, alarms) {
    const { areas, model, editor } = this;
    const confidence = confidenceOf(stream);
    const state = [
      chip(stateOf(stream), model.classes),
      confidence !== null && h("span.muted", `${format.percent(confidence)} confident`),
    ];
    const health = unwellSensors(stream).length > 0 && healthSummary(stream);
    show(areas.heading, h("div.row.heading", h("h1", stream.name), state, alarmBadges(stream), health));
    show(areas.banner, openLabelBanner(stream, editor));
    show(areas.labels, labelsCard(labels, model.classes, editor));
    show(
      areas.sensors,
      sensorsCard(
        stream,
        model,
        (name) => this.isDrawn(name),
        (name) => this.toggleSensor(name),
      ),
    );
    show(areas.alarms, alarmsCard(alarms, model));
  }

  drawChart(range, slots, labels) {
    const all = Object.entries(this.model.sensors).map(([name, { unit }]) => ({ name, unit }));
    const sensors = all.filter(({ name }) => this.isDrawn(name));
    const notes = [
      format.timeRange(range.start, range.end),
      sensors.length < all.length && `${sensors.length} of ${all.length} sensors`,
      this.isTruncated && "too many windows to draw the oldest: zoom in",
    ];
    const labelAll = button("Label…", () => this.startLabel(this.view.range), {
      title: "Label a range by typing its times",
    });
    show(
      this.areas.controls,
      h(
        "div.row.apart",
        h("span.muted", notes.filter(Boolean).join(" · ")),
        h("div.row", labelAll, this.view.controls()),
      ),
    );
    return this.timeline.draw({ range, slots, labels, sensors, classes: this.model.classes });
  }

  isDrawn(sensor) {
    const isAmongFirst = Object.keys(this.model.sensors).indexOf(sensor) < SENSORS_AT_FIRST;
    return isAmongFirst !== this.toggledSensors.has(sensor);
  }

  toggleSensor(sensor) {
    if (!this.toggledSensors.delete(sensor)) this.toggledSensors.add(sensor);
    this.live.now();
  }

  /** The side panel explains the chosen window, or else the newest, except while it holds the form. */
  async showExplanation(end) {
    const chosenEnd = this.chosenEnd;
    if (this.isLabelling || end === undefined) return;
    const reply = await get(`${this.path}/explanation`, { end }, this.signal).catch((error) => ({ error }));
    if (this.isLabelling || chosenEnd !== this.chosenEnd) return;
    const isChosen = chosenEnd !== null;
    const back = isChosen && button("Show newest", () => this.choose(null), { class: "quiet" });
    const content = reply.prediction
      ? [
          h("p.muted", format.timeRange(reply.prediction.start, end)),
          explainWindow(reply.prediction, reply.explanation, this.model.classes),
        ]
      : h("p.muted", reply.error.status === 404 ? "That window is no longer stored." : reply.error.message);
    show(this.areas.panel, card(isChosen ? "Why this answer" : "Why the newest answer", back, content));
    this.timeline.highlight({ chosen: isChosen ? reply.prediction : null });
  }

  choose(end) {
    if (this.isLabelling) this.areas.panel.replaceChildren();
    this.isLabelling = false;
    this.chosenEnd = end;
    this.timeline.highlight({});
    this.live.now();
    if (end !== null) this.revealPanel();
  }

  startLabel(range) {
    const form = labelForm({
      range,
      classes: this.model.classes,
      onRange: (selection) => this.timeline.highlight({ selection }),
      onSave: async (label) => (await this.editor.add(label)) && this.choose(null),
      onZoom: ({ start, end }) => this.view.moveTo(start, end ?? this.view.last),
      onCancel: () => this.choose(null),
    });
    this.isLabelling = true;
    this.timeline.highlight({ selection: range });
    this.areas.panel.replaceChildren(form);
    form.querySelector("input").focus({ preventScroll: true });
    this.revealPanel();
  }

  /** On a narrow screen the panel lies below the chart. */
  revealPanel() {
    const { panel } = this.areas;
    if (panel.offsetTop > this.chart.offsetTop)
      panel.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
}

function waitingForWindows(model) {
  const advice = `A window of ${format.duration(model.window)} closes once every sensor has reported up to its end. The table below shows who is behind.`;
  return empty("No window has closed yet", h("p.muted", advice));
}
