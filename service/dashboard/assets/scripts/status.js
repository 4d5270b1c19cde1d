// A stream's present condition, as the fleet and the stream's own page both show it.

import { h } from "./dom.js";
import { badge } from "./parts.js";

/** Each sensor with one word for its health. The server's clock decides "silent"; the samples decide the rest. */
export function sensorStatuses(stream) {
  return Object.entries(stream.sensors).map(([name, health]) => {
    const status = stream.silent.includes(name) ? "silent" : health.status;
    return { ...health, name, status, isWell: status === "ok" };
  });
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
export const confidenceOf = (stream) => (stateOf(stream) === null ? null : (stream.prediction?.probabilities[stateOf(stream)] ?? 0));
