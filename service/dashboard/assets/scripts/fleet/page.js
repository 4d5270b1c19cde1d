// Fleet: every stream's status, counted, filtered, sorted and paged by the server.

import { get, modelPath } from "../api.js";
import { h, show } from "../dom.js";
import { noStreams } from "../empty.js";
import * as format from "../format.js";
import { link, remember } from "../links.js";
import { badge, button, card, cell, pager, select, table } from "../parts.js";
import { STATUSES, statusChip } from "../status.js";

const PAGE_SIZE = 50;
const COLUMNS = {
  name: "Stream",
  status: "Status",
  since: "Since",
  anomaly: "Anomaly",
  last_end: "Last window",
};

export function fleetPage({ root, model, place, live, signal }) {
  const { search = "", status = "", label = "", sort = "status", reverse = "", offset = 0 } = place;
  const query = {
    search: search.trim(),
    status,
    label,
    sort,
    reverse,
    offset: Math.max(Math.floor(offset), 0),
  };
  live.listen(`${modelPath(model.name)}/events`, { predictions: false });

  function choose(changes) {
    Object.assign(query, { offset: 0 }, changes);
    remember({ ...query, offset: query.offset || null });
    live.now();
  }

  const searchBox = () =>
    h("input", {
      type: "search",
      value: search,
      placeholder: "Find a stream",
      "aria-label": "Find a stream",
      oninput: (event) => choose({ search: event.target.value.trim() }),
    });

  return async (model) => {
    const fleet = await get(`${modelPath(model.name)}/fleet`, { ...query, limit: PAGE_SIZE }, signal);
    if (fleet.total === 0) return show(root, noStreams(model));
    if (fleet.streams.length === 0 && query.offset > 0) return choose({});
    const rows = fleet.streams.map((stream) => streamRow(model, stream));
    show(
      root,
      h("h1", "Fleet"),
      counts(fleet, query, choose),
      card(
        "Streams",
        [searchBox(), classPicker(fleet, query, choose)],
        rows.length
          ? table([...headings(query, choose), "Notes"], rows, "stacked.fleet")
          : h("p.muted", "No stream matches."),
        pager({ offset: query.offset, size: PAGE_SIZE, total: fleet.matched }, (offset) =>
          choose({ offset }),
        ),
      ),
    );
  };
}

/** Each count is also the filter for what it counts. */
function counts(fleet, query, choose) {
  const filter = (status, name, count, colour) =>
    button([h("span.muted", name), h("strong", format.count(count))], () => choose({ status }), {
      class: "card tile",
      "aria-pressed": String(query.status === status),
      style: count > 0 && colour ? { "--tone": colour } : {},
    });
  return h(
    "div.tiles.counts",
    filter("", "All", fleet.total),
    filter("alarm", "In alarm", fleet.in_alarm, "var(--bad)"),
    Object.entries(STATUSES).map(([status, { sign, colour }]) =>
      filter(status, `${sign} ${status}`, fleet.statuses[status] ?? 0, colour),
    ),
  );
}

function classPicker({ classes }, query, choose) {
  const counted = new Map(classes.map(({ label, count }) => [String(label), count]));
  if (query.label && !counted.has(query.label)) counted.set(query.label, 0);
  const options = [...counted].map(([label, count]) => [label, `${label} (${format.count(count)})`]);
  return select("Class", [["", "All classes"], ...options], query.label, (label) => choose({ label }));
}

function headings({ sort, reverse }, choose) {
  return Object.entries(COLUMNS).map(([column, name]) => {
    const isSorted = column === sort;
    const onclick = () => choose({ sort: column, reverse: isSorted && !reverse ? "true" : "" });
    return h(
      "th",
      { "aria-sort": isSorted && (reverse ? "descending" : "ascending") },
      button(name, onclick, { class: "quiet" }),
    );
  });
}

function streamRow(model, stream) {
  const notes = [
    stream.alarms.map((text) => badge("bad", text)),
    stream.open_label !== null &&
      badge("warn", `open label: ${stream.open_label}`, "New windows are learned with this label"),
  ];
  const href = link("stream", { model: model.name, stream: stream.name });
  return h(
    "tr",
    { "data-key": `=${stream.name}` },
    h("th", { scope: "row" }, h("a", { href }, stream.name)),
    h("td", statusChip(stream)),
    cell("Since", format.time(stream.since && Math.floor(stream.since))),
    cell("Anomaly", format.number(stream.anomaly, 2)),
    cell("Last window", format.time(stream.last_end)),
    h("td", h("div.row", notes)),
  );
}
