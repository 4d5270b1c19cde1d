// What to do next, where there is nothing to show yet.

import { modelPath, streamPath } from "./api.js";
import { h } from "./dom.js";
import { link } from "./links.js";
import { empty } from "./parts.js";
import { storedToken } from "./token.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(method, path, body) {
  const lines = [
    `curl -X ${method} ${quoted(new URL(path, location.href).href)}`,
    storedToken() && '-H "Authorization: Bearer $STREAM_FMM_TOKEN"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(body))}`,
  ];
  return h("pre", lines.filter(Boolean).join(" \\\n  "));
}

export function noModels() {
  return empty(
    "No models yet",
    h(
      "p.muted",
      "A model names its sensors and their periods in seconds. Make one, and this page follows by itself.",
    ),
    curl("PUT", modelPath("pumps"), {
      sensors: { flow: { period: 0.1, unit: "l/min" } },
      window: 10,
      hop: 5,
    }),
    h(
      "p.muted",
      "Or send a file with ",
      h("code", "stream-fmm replay FILE"),
      ", or watch a simulated fleet with ",
      h("code", "stream-fmm demo --live"),
      ".",
    ),
  );
}

export function noStreams(model) {
  const [sensor] = Object.keys(model.sensors);
  if (sensor === undefined) {
    return empty(
      "This model has no sensors",
      h("p.muted", "It learns and predicts single rows, so it has no streams."),
      h("a", { href: link("model", { model: model.name }) }, "See what it has learned"),
    );
  }
  return empty(
    "No streams yet",
    h("p.muted", "A stream is one device. It appears here with its first samples, timed in epoch seconds."),
    curl("POST", `${streamPath(model.name, "device-1")}/samples`, {
      samples: [{ sensor, t: Math.floor(Date.now() / 1000), v: 8.1 }],
    }),
  );
}

export function nothingLearned(model) {
  const advice = Object.keys(model.sensors).length
    ? [
        h(
          "p.muted",
          "Open a stream and drag over a stretch of normal running to label it. From then on, anything unlike it is flagged as novel.",
        ),
        h("a", { href: link("stream", { model: model.name }) }, "Open a stream"),
      ]
    : [
        h("p.muted", "Teach it a row."),
        curl("POST", `${modelPath(model.name)}/learn`, { x: { flow: 8.1 }, y: "normal" }),
      ];
  return empty("Nothing learned yet", advice);
}

export function unknown(kind, name, href) {
  return empty(
    `There is no ${kind} named “${name}”`,
    h("p.muted", "It may have been deleted."),
    h("a", { href }, "Back to the fleet"),
  );
}
