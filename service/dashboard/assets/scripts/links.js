// A page's address lives in the fragment, so that it can be bookmarked and shared.

import { queryString } from "./api.js";

const NUMBERS = ["at", "start", "end", "offset"];

export const link = (page, values) => `#/${page}${queryString(values)}`;

/** The page and its values. A value that the address lacks is undefined. */
export function currentPlace() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/s);
  const values = Object.fromEntries(new URLSearchParams(query));
  for (const name of NUMBERS) {
    const number = Number.parseFloat(values[name]);
    values[name] = Number.isFinite(number) ? number : undefined;
  }
  return { ...values, page };
}

/** Keep what the user chose in the address, without opening the page again. */
export function remember(changes) {
  const { page, ...values } = { ...currentPlace(), ...changes };
  history.replaceState(null, "", link(page, values));
}

/** A stretch of one stream, with as much again on each side. With no end, it is shown from its start on. */
export function linkToRange(model, { stream, start, end }) {
  const margin = Math.max((end ?? start) - start, 20 * model.hop);
  const range = { start: start - margin, end: end === null ? null : end + margin };
  return link("stream", { model: model.name, stream, ...range, at: end === null ? null : (start + end) / 2 });
}
