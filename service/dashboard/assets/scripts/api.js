// The server's HTTP API. Addresses are relative, so the dashboard also works under a proxy's prefix.

import { replaceToken, storedToken } from "./token.js";

const PAGE_SIZE = 500;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function segment(name) {
  if (name === "." || name === "..") throw new Refusal(404, `A browser cannot ask for the name "${name}".`);
  return encodeURIComponent(name);
}

export const modelPath = (model) => `v1/models/${segment(model)}`;
export const streamPath = (model, stream) => `${modelPath(model)}/streams/${segment(stream)}`;

export function queryString(values = {}) {
  const present = Object.entries(values).filter(([, value]) => value != null);
  return present.length ? `?${new URLSearchParams(present)}` : "";
}

/** A successful response. The token travels only in a header, and a 401 asks for it and tries again. */
export async function request(path, { method, query, body, signal } = {}) {
  for (;;) {
    const token = storedToken();
    const headers = {
      ...(token && { Authorization: `Bearer ${token}` }),
      ...(body && { "Content-Type": "application/json" }),
    };
    const options = { method, headers, signal, body: JSON.stringify(body), cache: "no-store" };
    const response = await fetch(path + queryString(query), options).catch((error) => {
      throw signal?.aborted ? error : new Error("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status !== 401) throw await refusal(response);
    await replaceToken(token);
  }
}

async function refusal(response) {
  const problem = await response.json().catch(() => ({}));
  return new Refusal(response.status, problem.message ?? `The server answered ${response.status}.`);
}

export const get = async (path, query, signal) => (await request(path, { query, signal })).json();
export const send = async (method, path, body) => (await request(path, { method, body })).json();

/** The items under `key` of every page of a list. */
export async function getAll(path, key, query, signal) {
  const items = [];
  let after = null;
  do {
    const page = await get(path, { ...query, after, limit: PAGE_SIZE }, signal);
    items.push(...page[key]);
    after = page.next;
  } while (after !== null);
  return items;
}
