// Which stretch of a stream's time is on screen.

import { h } from "../dom.js";
import { isClockTime, mark, utcOffset } from "../format.js";
import { button } from "../parts.js";

const USUAL_HOPS = 300;
const FEWEST_HOPS = 10;
const ZOOM = 3;
const CLOCK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400,
];

export class View {
  /** It follows the newest window, unless it opens `around` a time. */
  constructor(hop, around, onChange) {
    this.hop = hop;
    this.onChange = onChange;
    this.chosenSpan = around === null ? null : USUAL_HOPS * hop;
    this.fixedEnd = around === null ? null : around + this.chosenSpan / 2;
  }

  /** The stored windows reach from `first` to `last`. */
  setExtent(first, last) {
    // After a device's clock is set back, its newest window may be the earliest.
    Object.assign(this, { first: Math.min(first, last - this.hop), last });
  }

  get span() {
    const span = this.chosenSpan ?? Math.min(USUAL_HOPS * this.hop, this.last - this.first);
    return Math.max(span, FEWEST_HOPS * this.hop);
  }

  get range() {
    const end = Math.min(this.fixedEnd ?? Infinity, this.last);
    return { start: end - this.span, end };
  }

  moveTo(start, end) {
    this.chosenSpan = end - start;
    this.fixedEnd = end >= this.last ? null : Math.max(end, Math.min(this.first + this.span, this.last));
    this.onChange();
  }

  pan(share) {
    const { start, end } = this.range;
    this.moveTo(start + share * this.span, end + share * this.span);
  }

  zoom(factor) {
    const { start, end } = this.range;
    const span = Math.max(Math.min(factor * this.span, this.last - this.first), FEWEST_HOPS * this.hop);
    const newEnd = this.fixedEnd === null ? end : (start + end + span) / 2;
    this.moveTo(newEnd - span, newEnd);
  }

  toggleLive() {
    this.fixedEnd = this.fixedEnd === null ? this.last : null;
    this.onChange();
  }

  controls() {
    const control = (text, name, action, disabled) =>
      button(text, action, { "aria-label": name, title: name, disabled });
    return h(
      "div.row",
      control("‹", "Earlier", () => this.pan(-0.5), this.range.start <= this.first),
      control("›", "Later", () => this.pan(0.5), this.range.end >= this.last),
      control("−", "Zoom out", () => this.zoom(ZOOM)),
      control("+", "Zoom in", () => this.zoom(1 / ZOOM)),
      button("All", () => this.moveTo(this.first, this.last)),
      button("Live", () => this.toggleLive(), {
        "aria-pressed": String(this.fixedEnd === null),
        title: "Follow the newest window",
      }),
    );
  }
}

/** At most `most` round times inside the range, each with its text. */
export function axisMarks({ start, end }, most) {
  const step = roundStep((end - start) / most, isClockTime(end));
  const offset = utcOffset(end);
  const first = Math.ceil((start + offset) / step);
  const length = Math.min(Math.floor((end + offset) / step) - first + 1, most + 1);
  return Array.from({ length }, (_, index) => (first + index) * step - offset).map((time) => ({
    time,
    text: mark(time, step),
  }));
}

function roundStep(least, onClock) {
  const day = CLOCK_STEPS.at(-1);
  if (onClock && least > day) return day * roundStep(least / day, false);
  if (onClock && least > 1) return CLOCK_STEPS.find((step) => step >= least);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}
