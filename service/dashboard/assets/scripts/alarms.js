// The newest alarms of a model or of one stream. Each links to the moment that raised it.

import { get, modelPath } from "./api.js";
import { h } from "./dom.js";
import { time } from "./format.js";
import { link } from "./links.js";
import { badge, card } from "./parts.js";

const TONES = { state: "plain", rare: "bad", novel: "novel", silent: "warn" };

export const getAlarms = async (model, query, signal) =>
  (await get(`${modelPath(model.name)}/alarms`, query, signal)).alarms;

export function alarmsCard(alarms, model) {
  const item = (alarm) =>
    h(
      "li.stack.tight",
      h(
        "div.row.apart",
        badge(alarm.active ? TONES[alarm.kind] : "good", alarm.active ? alarm.kind : "cleared"),
        h(
          "a.small",
          { href: link("stream", { model: model.name, stream: alarm.stream, at: alarm.time }) },
          time(alarm.time ?? alarm.raised_at),
        ),
      ),
      h("p", alarm.text),
    );
  const none = "None yet. A change of state, a rare class, a novel state or a silent sensor raises one.";
  return card("Recent alarms", null, alarms.length ? h("ul.list", alarms.map(item)) : h("p.muted", none));
}
