// Which stretch of a stream's time is on screen.

import { h } from "../dom.js";
import { isClockTime, mark, utcOffset } from "../format.js";
import { remember } from "../links.js";
import { ask, button } from "../parts.js";
import { isOutside, rangeFields } from "./times.js";

const USUAL_HOPS = 300;
const FEWEST_HOPS = 10;
const FEWEST_SAMPLES = 20;
const ZOOM = 3;
const CLOCK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400,
];

export class View {
  /** It shows the address's `start` and `end`, or the time around `at`, or else follows the newest window. */
  constructor({ hop, sensors }, { start, end, at }, onChange) {
    const periods = Object.values(sensors).map(({ period }) => period ?? hop);
    Object.assign(this, { hop, onChange, leastSpan: FEWEST_SAMPLES * Math.min(hop / 5, ...periods) });
    const [from, to] =
      start === undefined ? [at - (USUAL_HOPS * hop) / 2, at + (USUAL_HOPS * hop) / 2] : [start, end];
    this.chosenSpan = to > from ? to - from : null;
    this.fixedEnd = to > from ? to : null;
    this.fixedStart = end === undefined ? start : undefined;
    this.fitsToData = start === undefined || at !== undefined;
  }

  /** The stored windows reach from `first` to `last`. */
  setExtent(first, last) {
    // After a device's clock is set back, its newest window may be the earliest.
    Object.assign(this, { first: Math.min(first, last - this.hop), last });
    // A link to a moment asks for its surroundings, which may reach past the data.
    if (this.fitsToData && this.fixedEnd !== null && !isOutside(this.range, this)) {
      const start = Math.max(this.range.start, this.first);
      this.fixedEnd = Math.min(this.fixedEnd, last);
      this.chosenSpan = this.fixedEnd - start;
    }
    this.fitsToData = false;
  }

  get span() {
    const fromStart = this.fixedStart < this.last ? this.last - Math.max(this.fixedStart, this.first) : null;
    const usual = Math.max(Math.min(USUAL_HOPS * this.hop, this.last - this.first), FEWEST_HOPS * this.hop);
    return Math.max(this.chosenSpan ?? fromStart ?? usual, this.leastSpan);
  }

  get range() {
    const end = this.fixedEnd ?? this.last;
    return { start: end - this.span, end };
  }

  /** Show exactly this range, and put it in the address. */
  goTo({ start, end }, isLive = false) {
    this.chosenSpan = end - start;
    this.fixedEnd = isLive ? null : end;
    const rounded = (time) => (isLive ? null : Number(time.toFixed(6)));
    remember({ start: rounded(start), end: rounded(end), at: null });
    this.onChange();
  }

  /** Show a span that ends near `end`, and stay inside the data. */
  moveTo(end, span) {
    const inside = Math.min(Math.max(end, this.first + span), this.last);
    this.goTo({ start: inside - span, end: inside });
  }

  pan(share) {
    this.moveTo(this.range.end + share * this.span, this.span);
  }

  /** Around the time `focus` if that is in view. Otherwise a view at the newest window stays there. */
  zoom(factor, focus) {
    const { start, end } = this.range;
    const wanted = Math.max(Math.min(factor * this.span, this.last - this.first), this.leastSpan);
    const span = wanted > FEWEST_HOPS * this.hop ? this.hop * Math.round(wanted / this.hop) : wanted;
    const middle = start < focus && focus <= end ? focus : end === this.last ? end : (start + end) / 2;
    this.moveTo(middle + span / 2, span);
  }

  askForRange() {
    const times = rangeFields(this.range, this);
    ask("Go to a time", h("div.stack", { oninput: times.check }, times.element), "Show", () => {
      this.goTo(times.read());
      return true;
    });
  }

  controls(focus) {
    const control = (text, name, key, work, disabled) =>
      button(text, work, {
        "aria-label": name,
        title: `${name} (${key})`,
        "aria-keyshortcuts": key,
        disabled,
      });
    const isLive = this.fixedEnd === null;
    return h(
      "div.row",
      control("‹", "Earlier", ",", () => this.pan(-0.5), this.range.start <= this.first),
      control("›", "Later", ".", () => this.pan(0.5), this.range.end >= this.last),
      control("−", "Zoom out", "-", () => this.zoom(ZOOM, focus)),
      control("+", "Zoom in", "+", () => this.zoom(1 / ZOOM, focus), this.span <= this.leastSpan),
      control("Go to…", "Go to a time", "g", () => this.askForRange()),
      button("All", () => this.goTo({ start: this.first, end: this.last })),
      button("Live", () => this.goTo(this.range, !isLive), {
        "aria-pressed": String(isLive),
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
