// Work: the alarms that wait for a person, then the ranges most worth labelling.

import { get, modelPath } from "../api.js";
import { h, show } from "../dom.js";
import { noStreams } from "../empty.js";
import * as format from "../format.js";
import { link } from "../links.js";
import { action, card, pager, select } from "../parts.js";
import { STATUSES } from "../status.js";
import { acknowledgeAll, alarmItem } from "./alarm.js";
import { suggestionItem } from "./suggestion.js";

const PAGE_SIZE = 20;
const SUGGESTIONS = 8;
const SHELF_SECONDS = [3600, 8 * 3600, 86400, 7 * 86400];

export function workPage({ root, model, live, changes, signal }) {
  const path = modelPath(model.name);
  const shelving = { seconds: SHELF_SECONDS[1] };
  let offset = 0;
  live.listen(`${path}/events`, { predictions: false });

  function moveTo(wanted) {
    offset = wanted;
    live.now();
  }

  return async (model) => {
    const [fleet, { alarms, total }, { suggestions }] = await Promise.all([
      get(`${path}/fleet`, { limit: 1 }, signal),
      get(`${path}/alarms`, { pending: true, order: "severity", offset, limit: PAGE_SIZE }, signal),
      get(`${path}/suggestions`, { limit: SUGGESTIONS }, signal),
    ]);
    if (fleet.total === 0) return show(root, noStreams(model));
    if (offset > 0 && !alarms.length) return moveTo(0);
    const alarmItems = alarms.map((alarm) => alarmItem(alarm, model, changes, shelving));
    const over = alarms.filter(({ active }) => !active);
    const clearOver = action(
      `Acknowledge the ${over.length} that are over`,
      () => changes.make(() => acknowledgeAll(model, over)),
      { class: "quiet", "data-key": "over" },
    );
    const others = suggestions.filter((suggestion) => !alarms.some((alarm) => overlap(alarm, suggestion)));
    const suggestionItems = others.map((suggestion) => suggestionItem(suggestion, model, changes));
    keepingFocus(root, () =>
      show(
        root,
        h("div.row.apart", h("h1", headline(total)), changes.undoButton()),
        fleetLine(model, fleet),
        card(
          "Alarms",
          total > 0 && [over.length > 1 && clearOver, "Shelve for", shelfPicker(shelving)],
          total > 0 ? list(root, "alarms", alarmItems) : h("p.muted", noAlarms(fleet)),
          pager({ offset, size: PAGE_SIZE, total }, moveTo),
        ),
        card(
          "Worth labelling",
          null,
          others.length
            ? list(root, "suggestions", suggestionItems)
            : h("p.muted", "Nothing else at present."),
        ),
        h(
          "p.muted.small.keys",
          "Keys: j and k move, the letter on a button presses it, o opens the stream, u undoes.",
        ),
      ),
    );
  };
}

const overlap = (alarm, { stream, start, end }) =>
  alarm.stream === stream && alarm.start < end && start < (alarm.end ?? Infinity);

const headline = (total) =>
  total ? `${format.plural(total, "alarm needs", "alarms need")} you` : "No alarm needs you";

const noAlarms = ({ in_alarm: count }) =>
  count
    ? `None is waiting, though ${format.plural(count, "stream is", "streams are")} still in alarm.`
    : "None is waiting.";

function fleetLine(model, { statuses }) {
  const entry = ([status, { sign, colour }]) =>
    statuses[status] > 0 &&
    h(
      "a.chip.status",
      { href: link("fleet", { model: model.name, status }), "data-sign": sign, style: { "--tone": colour } },
      `${format.count(statuses[status])} ${status}`,
    );
  return h("div.row", h("span.muted", "Streams now"), Object.entries(STATUSES).map(entry));
}

function shelfPicker(shelving) {
  const options = SHELF_SECONDS.map((seconds) => [seconds, format.duration(seconds)]);
  return select("Shelve for", options, shelving.seconds, (seconds) => (shelving.seconds = Number(seconds)));
}

/** While the pointer is over the list, new items go last, so that none slides under a click. */
function list(root, name, items) {
  const shown = [...root.querySelectorAll(`ul.${name}:hover > li`)].map((item) => item.dataset.key);
  const rank = (item) => (shown.includes(item.dataset.key) ? shown.indexOf(item.dataset.key) : shown.length);
  return h(
    `ul.list.${name}`,
    items.toSorted((one, other) => rank(one) - rank(other)),
  );
}

/** When the focused item has been dealt with, the next one takes the focus. */
function keepingFocus(root, redraw) {
  const items = () => [...root.querySelectorAll("[data-item]")];
  const focused = document.activeElement.closest("[data-item]");
  const index = items().indexOf(focused);
  redraw();
  if (focused && !focused.isConnected) (items()[index] ?? items().at(-1))?.focus({ preventScroll: true });
}
