// A page's address lives in the fragment, so that it can be bookmarked and shared.

import { queryString } from "./api.js";

export const link = (page, values) => `#/${page}${queryString(values)}`;

export function currentPlace() {
  const [page, query] = location.hash.slice(2).split("?");
  const values = new URLSearchParams(query);
  const at = Number.parseFloat(values.get("at"));
  return {
    page,
    model: values.get("model"),
    stream: values.get("stream"),
    at: Number.isFinite(at) ? at : null,
  };
}
