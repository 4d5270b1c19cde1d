// Two fields for a range of time, to the second or finer, with a warning when it leaves the data.

import { h, show } from "../dom.js";
import * as format from "../format.js";

/** An input for a time, in the browser's zone or in plain seconds. */
function timeField(name, seconds, step) {
  const onClock = format.isClockTime(seconds);
  const input = h("input", {
    type: onClock ? "datetime-local" : "number",
    step: onClock ? step : "any",
    required: true,
  });
  input.valueAsNumber = onClock
    ? Math.round((seconds + format.utcOffset(seconds)) / step) * Math.round(1000 * step)
    : Number(seconds.toPrecision(15));
  const original = input.value;
  const typed = () => (onClock ? new Date(input.value).getTime() / 1000 : input.valueAsNumber);
  return {
    input,
    element: h("label", `${name} (${onClock ? format.zone(seconds) : "seconds"})`, input),
    // Left alone it keeps its exact time, even in the hour that repeats when clocks go back.
    read: () => (input.value === original ? seconds : typed()),
  };
}

/** `data` has the `first` and `last` time of the stream's windows, and their `hop`. */
export function rangeFields(range, data) {
  const step = Number.isInteger(data.hop) ? 1 : 0.001;
  const [from, to] = [timeField("From", range.start, step), timeField("To", range.end, step)];
  const warning = h("p.banner.warn", { role: "status" });
  const read = () => ({ start: from.read(), end: to.input.disabled ? null : to.read() });

  /** Whether the fields hold a range. */
  function check() {
    const { start, end } = read();
    to.input.setCustomValidity(end !== null && end <= start ? "The end must come after the start." : "");
    const isValid = from.input.validity.valid && to.input.validity.valid;
    show(warning, isValid && outsideWarning({ start, end }, data));
    return isValid;
  }

  check();
  return { element: [from.element, to.element, warning], endInput: to.input, read, check };
}

export const isOutside = ({ start, end }, { first, last }) => end !== null && (end <= first || start >= last);

export function outsideWarning(range, data) {
  const { first, last, hop } = data;
  const extent = `the data, which runs from ${format.timeRange(first, last)}.`;
  if (isOutside(range, data)) return `This range lies outside ${extent}`;
  const overhangs = range.start < first - hop || (range.end ?? range.start) > last + hop;
  return overhangs && `Part of this range lies outside ${extent}`;
}
