// Keeps a page current: it refreshes on a timer, sooner when the server has news, and not at all while hidden.

import { request } from "./api.js";
import { show } from "./dom.js";
import { time } from "./format.js";

const POLL_MILLISECONDS = 3000;
const NEWS_MILLISECONDS = 500;
// A page rests this many times as long as its refresh took, so that a large fleet does not load the server.
const REST_FACTOR = 5;
const LONGEST_REST_MILLISECONDS = 20_000;
const STALE_MILLISECONDS = 5000;
const problem = document.getElementById("problem");

export class Live {
  timer = null;
  due = Infinity;
  rest = 0;
  isRunning = false;
  wantedAfter = Infinity;
  refreshedAt = null;

  /** Calls `refresh` now, and again until `signal` aborts; never twice at once. */
  constructor(refresh, signal) {
    Object.assign(this, { refresh, signal });
    document.addEventListener("visibilitychange", () => this.now(), { signal });
    window.addEventListener("resize", () => this.schedule(100), { signal });
    this.now();
  }

  now() {
    this.schedule(0);
  }

  schedule(delay) {
    if (this.isRunning) this.wantedAfter = Math.min(this.wantedAfter, delay);
    else if (performance.now() + delay < this.due) {
      clearTimeout(this.timer);
      this.due = performance.now() + delay;
      this.timer = setTimeout(() => this.run(), delay);
    }
  }

  async run() {
    this.due = this.wantedAfter = Infinity;
    if (this.signal.aborted || document.hidden) return;
    const started = performance.now();
    this.isRunning = true;
    // A frozen server refuses nothing: it just never answers.
    const watchdog = setTimeout(() => this.warn("The server is not answering."), STALE_MILLISECONDS);
    try {
      await this.refresh();
      this.refreshedAt = Math.floor(Date.now() / 1000);
      this.warn(null);
    } catch (error) {
      this.warn(error.message);
    }
    clearTimeout(watchdog);
    this.isRunning = false;
    this.rest = Math.min(REST_FACTOR * (performance.now() - started), LONGEST_REST_MILLISECONDS);
    this.schedule(Math.min(this.wantedAfter, Math.max(POLL_MILLISECONDS, this.rest)));
  }

  warn(cause) {
    if (this.signal.aborted || (cause && document.getElementById("sign-in").open)) return;
    const age =
      this.refreshedAt && ` This page is stale: it shows how things were at ${time(this.refreshedAt)}.`;
    problem.hidden = !cause;
    show(problem, cause && `${cause}${age ?? ""} Trying again…`);
  }

  /** Refresh soon after each server-sent event. EventSource cannot send a header, so this reads them with fetch. */
  async listen(path, query) {
    while (!this.signal.aborted) {
      // A lost connection needs no report of its own: the next timed refresh shows the problem.
      if (!document.hidden) await this.readEvents(path, query).catch(() => {});
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
  }

  /** A hidden tab hangs up, as a browser allows only six connections to a server. */
  async readEvents(path, query) {
    const connection = new AbortController();
    const signal = AbortSignal.any([this.signal, connection.signal]);
    document.addEventListener("visibilitychange", () => connection.abort(), { signal });
    try {
      const reader = (await request(path, { query, signal })).body.getReader();
      while (!(await reader.read()).done)
        this.schedule(Math.max(NEWS_MILLISECONDS, Math.min(this.rest, POLL_MILLISECONDS)));
    } finally {
      connection.abort();
    }
  }
}
