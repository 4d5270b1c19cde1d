// A stream's present condition, as the fleet and the stream's own page both show it.

import { h } from "./dom.js";
import { badge } from "./parts.js";

const MOST_SENSORS_NAMED = 3;

/** Each sensor with one word for its health. A silent-sensor alarm outranks what its samples say. */
export function sensorStatuses(stream) {
  return Object.entries(stream.sensors).map(([name, health]) => {
    const status = stream.silent.includes(name) ? "silent" : health.status;
    return { ...health, name, status, isWell: status === "ok" };
  });
}

export const unwellSensors = (stream) => sensorStatuses(stream).filter(({ isWell }) => !isWell);

/** One line for all of a stream's sensors, which names the first few that have a problem. */
export function healthSummary(stream) {
  const unwell = unwellSensors(stream);
  if (!unwell.length) return healthDot({ isWell: true }, "all ok");
  if (stream.silent.length === Object.keys(stream.sensors).length)
    return healthDot({ isWell: false }, "all silent");
  const unnamed = unwell.length - MOST_SENSORS_NAMED;
  const named = unwell
    .slice(0, MOST_SENSORS_NAMED)
    .map((sensor) => healthDot(sensor, `${sensor.name} ${sensor.status}`));
  return h("div.row", named, unnamed > 0 && h("span.muted", `and ${unnamed} more`));
}

export const healthDot = ({ isWell }, text) => h(`span.dot.${isWell ? "good" : "warn"}`, text);

export function alarmBadges(stream) {
  return [
    stream.novel && badge("novel", "novel", "Unlike anything learned"),
    stream.rare !== null && badge("bad", `rare: ${stream.rare}`, "The detector sees a minority class"),
  ].filter(Boolean);
}

/** The debounced state, or the newest answer until there is one. */
export const stateOf = (stream) => stream.state ?? stream.prediction?.label ?? null;

/** The newest window's probability for that state. */
export const confidenceOf = (stream) =>
  stateOf(stream) === null ? null : (stream.prediction?.probabilities[stateOf(stream)] ?? 0);
