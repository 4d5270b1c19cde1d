// How an alarm is told, wherever it is listed.

import { h } from "./dom.js";
import * as format from "./format.js";
import { linkToRange } from "./links.js";
import { badge, card } from "./parts.js";

const TONES = { high: "bad", medium: "warn", low: "plain", info: "plain" };

export const severityBadge = ({ severity }) => badge(TONES[severity], severity, "Severity");

export const alarmTime = ({ start, end }) =>
  format.line(format.timeRange(start, end), end === null ? "still going on" : "over");

export function alarmsCard(alarms, model) {
  const item = (alarm) =>
    h(
      "li.stack.tight",
      { "data-key": alarm.id },
      h(
        "div.row",
        severityBadge(alarm),
        h("a.small", { href: linkToRange(model, alarm) }, alarmTime(alarm)),
        alarm.acknowledged && badge("good", "acknowledged"),
        alarm.shelved_until > Date.now() / 1000 &&
          badge("plain", `shelved until ${format.time(Math.round(alarm.shelved_until))}`),
      ),
      h("p", alarm.text),
      alarm.note && h("p.muted", alarm.note),
    );
  const none = "None yet. A fault, an unknown state, a broken sensor or a silent device raises one.";
  return card("Recent alarms", null, alarms.length ? h("ul.list", alarms.map(item)) : h("p.muted", none));
}
