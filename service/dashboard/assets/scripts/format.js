// Numbers and times as people read them.

const NOTHING = "–";
const DAY = 86400;

export const count = (value) => value.toLocaleString();
export const shortCount = (value) => value.toLocaleString(undefined, { notation: "compact" });
export const plural = (value, noun, nouns = `${noun}s`) => `${count(value)} ${value === 1 ? noun : nouns}`;

export function percent(share) {
  if (share == null) return NOTHING;
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.99 && share < 1) return ">99%";
  return `${number(100 * share, share < 1 ? 2 : 3)}%`;
}

export function number(value, digits = 4) {
  if (value == null) return NOTHING;
  const size = Math.abs(value);
  const notation = size >= 1e9 || (size > 0 && size < 1e-4) ? "scientific" : "standard";
  return value.toLocaleString(undefined, { maximumSignificantDigits: digits, notation });
}

export const quantity = (value, unit) => `${number(value)} ${unit ?? ""}`.trim();

/** With enough digits to tell the two ends apart. */
export function range(low, high, unit, fewestDigits = 3) {
  if (low === high) return quantity(low, unit);
  const needed = Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / Math.abs(high - low))) + 1;
  const digits = Math.min(Math.max(needed || 0, fewestDigits), 10);
  return `${number(low, digits)} to ${number(high, digits)} ${unit ?? ""}`.trim();
}

export function duration(seconds) {
  const [size, unit] = [
    [DAY, "d"],
    [3600, "h"],
    [60, "min"],
  ].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${number(seconds / size, 3)} ${unit}`;
}

/** The parts that are there, on one line. */
export const line = (...parts) => parts.filter(Boolean).join(" · ");

export const rate = (period) => (period <= 1 ? `${number(1 / period, 3)} Hz` : `every ${duration(period)}`);

/** A recording's time may start at 0. Times before 1973 are shown as seconds, not as dates. */
export const isClockTime = (seconds) => seconds >= 1e8 && seconds < 1e11;

const toDate = (seconds) => new Date(1000 * seconds);
const elapsed = (seconds) => `${number(seconds, 12)} s`;
const sameDay = (one, other) => toDate(one).toDateString() === toDate(other).toDateString();
export const utcOffset = (seconds) => (isClockTime(seconds) ? -60 * toDate(seconds).getTimezoneOffset() : 0);

function day(seconds) {
  const year = toDate(seconds).getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  return toDate(seconds).toLocaleDateString(undefined, { year, month: "short", day: "numeric" });
}

function timeOfDay(seconds, withSeconds = true) {
  const detail = withSeconds
    ? { second: "2-digit", fractionalSecondDigits: seconds % 1 ? 2 : undefined }
    : {};
  return toDate(seconds).toLocaleTimeString(undefined, {
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    ...detail,
  });
}

/** In the browser's time zone, with the date unless it is that of `near`. */
export function time(seconds, near = Date.now() / 1000) {
  if (seconds == null) return NOTHING;
  if (!isClockTime(seconds)) return elapsed(seconds);
  return sameDay(seconds, near) ? timeOfDay(seconds) : `${day(seconds)}, ${timeOfDay(seconds)}`;
}

export const timeRange = (start, end) =>
  end === null ? `since ${time(start)}` : `${time(start)} to ${time(end, start)}`;

/** The browser's zone, as in "Europe/Berlin, GMT+2". */
export function zone(seconds) {
  const style = new Intl.DateTimeFormat(undefined, { timeZoneName: "shortOffset" });
  const offset = style.formatToParts(toDate(seconds)).find(({ type }) => type === "timeZoneName");
  return `${style.resolvedOptions().timeZone}, ${offset.value}`;
}

/** The text of an axis mark, when marks are `step` seconds apart. */
export function mark(seconds, step) {
  if (!isClockTime(seconds)) return elapsed(seconds);
  const isMidnight = (seconds + utcOffset(seconds)) % DAY === 0;
  return step >= DAY || isMidnight ? day(seconds) : timeOfDay(seconds, step < 60);
}
