// The status of a stream or a window. Each has its own sign and word, so that colour never tells it alone.

import { classColour } from "./classes.js";
import { h } from "./dom.js";

export const STATUSES = {
  fault: { sign: "▲", colour: "var(--bad)", meaning: "A fault that was taught" },
  unknown: { sign: "◆", colour: "var(--novel)", meaning: "Abnormal, and like no fault that was taught" },
  offline: { sign: "✕", colour: "var(--warn)", meaning: "It has stopped reporting" },
  learning: { sign: "○", colour: "var(--muted)", meaning: "It has no baseline yet" },
  normal: { sign: "✓", colour: "var(--good)", meaning: "Like its healthy running" },
};

/** Only a fault or healthy running has a class: the nearest class to an unknown window would mislead. */
const isNamed = ({ status, label }) => label != null && (status === "fault" || status === "normal");

export const answerName = (answer) => (isNamed(answer) ? String(answer.label) : answer.status);

export const answerColour = (answer, model) =>
  isNamed(answer) ? classColour(answer.label, model) : STATUSES[answer.status].colour;

export function statusChip(answer) {
  const { sign, colour, meaning } = STATUSES[answer.status];
  const name = answerName(answer);
  return h(
    "span.chip.status",
    { title: meaning, "data-sign": sign, style: { "--tone": colour } },
    name === answer.status ? name : `${answer.status}: ${name}`,
  );
}
