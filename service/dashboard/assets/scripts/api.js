// The server's HTTP API. Addresses are relative, so the dashboard also works under a proxy's prefix.

import { replaceToken, storedToken } from "./token.js";

const PAGE_SIZE = 500;
const READ_MILLISECONDS = 30_000;
let unanswered = null;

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
export const classPath = (model, label) => `${modelPath(model)}/classes/${segment(String(label))}`;

export function queryString(values = {}) {
  const present = Object.entries(values)
    .flatMap(([name, value]) => [value].flat().map((each) => [name, each]))
    .filter(([, value]) => value != null && value !== "");
  return present.length ? `?${new URLSearchParams(present)}` : "";
}

/** A successful response. The token travels only in a header, and a 401 asks for it and tries again. */
export async function request(path, { query, headers, signal, patience, ...options } = {}) {
  for (;;) {
    const token = storedToken();
    const response = await fetch(path + queryString(query), {
      ...options,
      headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) },
      signal: AbortSignal.any([signal, patience && AbortSignal.timeout(patience)].filter(Boolean)),
      cache: "no-store",
    }).catch((error) => {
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

export const get = async (path, query, signal) =>
  (await request(path, { query, signal, patience: READ_MILLISECONDS })).json();

/** For `catch`: null where the server has no such thing. */
export const unlessMissing = (error) => (error.status === 404 ? null : Promise.reject(error));

/** A write. Sent again after its reply was lost, it carries the same key, and so has no second effect. */
export async function send(method, path, content) {
  const body = JSON.stringify(content);
  const identity = `${method} ${path} ${body}`;
  if (unanswered?.identity !== identity)
    unanswered = { identity, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const headers = { "Idempotency-Key": unanswered.key, "Content-Type": "application/json" };
  const reply = await (await request(path, { method, headers, body })).json();
  unanswered = null;
  return reply;
}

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
