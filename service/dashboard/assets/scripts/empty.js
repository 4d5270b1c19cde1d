// What to do next, where there is nothing to show yet.

import { modelPath, streamPath } from "./api.js";
import { h } from "./dom.js";
import { link } from "./links.js";
import { empty } from "./parts.js";
import { storedToken } from "./token.js";

const READINGS = [8.1, 8.3, 8.0, 8.2, 8.1, 7.9, 8.2, 8.0, 8.3, 8.1];
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(method, path, body) {
  const token = storedToken() ? ' -H "Authorization: Bearer $STREAM_FMM_TOKEN"' : "";
  const address = quoted(new URL(path, location.href).href);
  return `curl -X ${method} ${address}${token} \\\n  --json ${quoted(JSON.stringify(body))}`;
}

const commands = (...lines) => h("pre", { tabindex: 0, "data-key": "commands" }, lines.join("\n"));

const otherWays = (model) =>
  h(
    "div.row.centred",
    h("a.button.primary", { href: link("upload", { model }) }, "Upload an export"),
    h("a.button", { href: "docs" }, "Read the API"),
  );

// Times are fixed when the page loads, so that the commands do not change while they are being copied.
const loadedAt = Date.now() / 1000;

/** The start of a window that ended at least `windows` windows ago. */
const startBefore = ({ window, hop }, windows) => hop * Math.floor((loadedAt - windows * window) / hop);

export function noModels() {
  const start = startBefore({ window: 10, hop: 10 }, 2);
  const path = streamPath("example", "pump-1");
  const samples = (t0) =>
    curl("POST", `${path}/samples`, { sensors: { flow: { t0, v: READINGS } }, complete_until: t0 + 10 });
  return empty(
    "No models yet",
    h("p.muted", "Start from a file that your devices or historian exported, or send samples yourself."),
    otherWays(),
    h(
      "p.muted",
      "These make a model, send it ten seconds of flow, call that normal, and get the next ten judged:",
    ),
    commands(
      curl("PUT", modelPath("example"), {
        sensors: { flow: { period: 1, unit: "l/min" } },
        window: 10,
        hop: 10,
      }),
      samples(start),
      curl("POST", `${path}/labels`, { start, end: start + 10, label: "normal" }),
      samples(start + 10),
    ),
    h("p.muted", "To watch a simulated fleet instead, run ", h("code", "stream-fmm demo --live"), "."),
  );
}

export function noStreams(model) {
  if (model.window === null && !model.auto) {
    return empty(
      "This model has no sensors",
      h("p.muted", "It learns and predicts single rows, so it has no streams."),
      h("a", { href: link("model", { model: model.name }) }, "See what it has learned"),
    );
  }
  const window = model.window ?? 10;
  const start = startBefore({ window, hop: model.hop ?? window }, 1);
  const t = READINGS.map((_, index) => Number((start + (index * window) / READINGS.length).toFixed(6)));
  const sensors = { [Object.keys(model.sensors)[0] ?? "flow"]: { t, v: READINGS } };
  return empty(
    "No streams yet",
    h("p.muted", "A stream is one device. It appears here with its first samples."),
    otherWays(model.name),
    h("p.muted", "This sends one whole window, timed in epoch seconds, and gets its prediction:"),
    commands(
      curl("POST", `${streamPath(model.name, "example")}/samples`, {
        sensors,
        complete_until: start + window,
      }),
    ),
  );
}

export function nothingLearned(model) {
  const advice = Object.keys(model.sensors).length
    ? [
        h(
          "p.muted",
          "Each stream learns its own baseline unaided. Label a fault once, and it is named from then on.",
        ),
        h("a", { href: link("work", { model: model.name }) }, "See what is worth labelling"),
      ]
    : [
        h("p.muted", "Teach it a row."),
        commands(curl("POST", `${modelPath(model.name)}/learn`, { x: { flow: 8.1 }, y: "normal" })),
      ];
  return empty("Nothing taught yet", advice);
}

export function unknown(kind, name, href) {
  return empty(
    `There is no ${kind} named “${name}”`,
    h("p.muted", "It may have been deleted."),
    h("a", { href }, "Back to the fleet"),
  );
}
