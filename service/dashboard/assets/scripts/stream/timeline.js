// The stream's chart: bands, the strips under them, and what the pointer and the arrow keys do there.

import { classColour } from "../classes.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { answerColour, answerName } from "../status.js";
import { drawBands } from "./bands.js";
import { anomalyText } from "./explanation.js";
import { runs } from "./slots.js";
import { axisMarks } from "./view.js";

const DRAG_PIXELS = 5;
const MARK_PIXELS = 85;

export class Timeline {
  bands = h("div.bands");
  strips = h("div.strips");
  overlay = h("div.overlay");
  readout = h("p.readout.small.muted");
  element = h(
    "div.timeline",
    { tabindex: 0, role: "group", "aria-label": "Timeline" },
    this.bands,
    this.strips,
    this.overlay,
  );
  scene = null;
  selection = null;
  chosen = null;
  pointerX = null;
  drag = null;

  /** `onSelect({start, end})` follows a drag, and `onChoose(slot)` a click. */
  constructor(hop, onSelect, onChoose) {
    Object.assign(this, { hop, onSelect, onChoose });
    this.element.onpointerdown = (event) => this.press(event);
    this.element.onpointermove = (event) => this.move(event.clientX);
    this.element.onpointerup = (event) => this.release(event.clientX);
    this.element.onpointerleave = this.element.onpointercancel = () => this.leave();
    this.element.onkeydown = (event) => this.step({ ArrowLeft: -1, ArrowRight: 1 }[event.key]);
  }

  /** The chart holds still during a drag, so that the range ends where it is seen to. */
  async draw(scene) {
    if (this.drag) return;
    this.scene = scene;
    const rows = scene.sensors.length + 1;
    this.element.style.setProperty("--rows", rows);
    this.element.style.setProperty("--row-height", `${Math.max(84, Math.min(160, 450 / rows))}px`);
    const marks = axisMarks(scene.range, Math.max(2, Math.floor(this.overlay.clientWidth / MARK_PIXELS)));
    this.showStrips(marks);
    this.showOverlay();
    await drawBands(this.bands, scene, marks, this.overlay.offsetLeft);
  }

  /** Highlight a range to be labelled or a chosen window. Either may be null. */
  highlight({ selection = null, chosen = null }) {
    Object.assign(this, { selection, chosen });
    this.showOverlay();
  }

  showStrips(marks) {
    const { slots, labels, model } = this.scene;
    const answers = runs(slots, (slot) => `${slot.status} ${answerName(slot)}`).map(
      ({ from, to, slots: [slot] }) =>
        this.span(`div.${slot.status}`, from, to, answerColour(slot, model), h("b", answerName(slot))),
    );
    const labelled = labels.map(({ start, until, label }) =>
      this.span(
        until === null ? "div.open" : "div",
        start,
        until ?? Infinity,
        classColour(label, model),
        h("b", until === null ? `${label} (open)` : String(label)),
      ),
    );
    const inside = marks.filter(
      ({ time }) => Math.abs(this.share(time) - 0.5) < 0.5 - 36 / this.overlay.clientWidth,
    );
    show(
      this.strips,
      [
        h("span"),
        h(
          "div.strip.axis",
          inside.map(({ time, text }) => h("span.mark", { style: { "--from": this.place(time) } }, text)),
        ),
      ],
      [h("span", "Answered"), h("div.strip.answers", answers)],
      [h("span", "Labelled"), h("div.strip.labels", labelled)],
    );
  }

  showOverlay() {
    if (!this.scene) return;
    const hovered = this.pointerX === null ? undefined : this.slotAt(this.pointerX);
    const selection = this.drag?.range ?? this.selection;
    const title = (name, notes, reading) =>
      h("div.sensor", h("span", h("strong", name), " ", h("span.muted", notes)), h("span", reading));
    const names = this.scene.sensors.map(({ name, unit, baseline, raw }) => {
      const band = hovered?.bands.get(name);
      const usual = baseline && `usual mean ${format.range(baseline.low, baseline.high)}, dashed`;
      const reading = hovered && (band ? format.range(band.low, band.high, unit) : "missing");
      return title(name, format.line(unit, raw && "raw samples", usual), reading);
    });
    show(
      this.overlay,
      title("Anomaly", "the limit is 1, dashed", hovered && format.number(hovered.anomaly, 3)),
      names,
      selection && this.span("div.selection", selection.start, selection.end ?? Infinity),
      this.chosen && this.span("div.chosen", this.chosen.start, this.chosen.end),
      hovered && !this.drag?.range && this.span("div.hovered", hovered.from, hovered.end),
    );
    show(
      this.readout,
      this.drag?.range
        ? format.timeRange(selection.start, selection.end)
        : describe(hovered, this.scene.slots),
    );
  }

  span(selector, from, to, colour, content) {
    const { start, end } = this.scene.range;
    if (to <= start || from >= end) return null;
    const style = { "--from": this.place(from), "--to": this.place(to), ...(colour && { "--tone": colour }) };
    return h(`${selector}.span`, { style }, content);
  }

  share(time) {
    const { start, end } = this.scene.range;
    return clamp((time - start) / (end - start));
  }

  place(time) {
    return `${(100 * this.share(time)).toFixed(3)}%`;
  }

  timeAt(x) {
    const { left, width } = this.overlay.getBoundingClientRect();
    const { start, end } = this.scene.range;
    return start + (end - start) * clamp((x - left) / width);
  }

  slotAt(x) {
    const time = this.timeAt(x);
    return this.scene.slots.find(({ from, end }) => from <= time && time <= end);
  }

  press(event) {
    if (!this.scene || event.button !== 0) return;
    this.drag = { fromX: event.clientX, range: null };
    this.element.setPointerCapture(event.pointerId);
  }

  move(x) {
    this.pointerX = x;
    if (this.drag && (this.drag.range || Math.abs(x - this.drag.fromX) >= DRAG_PIXELS)) {
      const hops = [x, this.drag.fromX].map((edge) => Math.round(this.timeAt(edge) / this.hop));
      const first = Math.min(...hops);
      this.drag.range = { start: first * this.hop, end: Math.max(...hops, first + 1) * this.hop };
    }
    this.showOverlay();
  }

  release(x) {
    const { drag } = this;
    this.drag = null;
    if (drag?.range) this.onSelect(drag.range);
    else if (drag && this.slotAt(x)) this.onChoose(this.slotAt(x));
  }

  leave() {
    this.drag = this.pointerX = null;
    this.showOverlay();
  }

  step(direction) {
    if (!direction || !this.scene) return;
    const { slots } = this.scene;
    const index = slots.findIndex(({ end }) => end >= (this.chosen?.end ?? Infinity));
    const slot = index < 0 ? slots.at(-1) : slots[index + direction];
    if (!slot) return;
    this.onChoose(slot);
    this.highlight({ chosen: slot });
  }
}

const clamp = (share) => Math.min(Math.max(share, 0), 1);

function describe(slot, slots) {
  if (!slot)
    return slots.length
      ? "Drag over a range to label it. Click a window, or use the arrow keys, to see why it got its answer."
      : "No windows in this range.";
  return format.line(
    format.timeRange(slot.start, slot.end),
    slot.count > 1 && `the worst of ${format.plural(slot.count, "window")}`,
    answerName(slot),
    slot.anomaly !== null && anomalyText(slot.anomaly),
  );
}
