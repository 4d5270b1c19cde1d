// The panel beside the chart. It explains the chosen window, or else the newest, except while it holds the form.

import { get } from "../api.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { remember } from "../links.js";
import { button, card } from "../parts.js";
import { explainWindow } from "./explanation.js";

export class Panel {
  element = h("div");
  isLabelling = false;

  constructor(path, timeline, { place, live, signal }) {
    Object.assign(this, { path, timeline, live, signal, at: place.at ?? null });
  }

  /** Any moment stands for the first window in view that ends then or later. */
  async explain(slots, newestEnd) {
    const { at } = this;
    if (this.isLabelling) return;
    const slot = slots.find(({ from, end }) => from < at && at <= end);
    const end = at === null ? newestEnd : (slot?.shownEnd ?? at);
    const reply = await get(`${this.path}/explanation`, { end }, this.signal).catch((error) => ({ error }));
    if (this.isLabelling || at !== this.at) return;
    const back = at !== null && button("Show newest", () => this.choose(null), { class: "quiet" });
    const content = reply.prediction
      ? [h("p.muted", format.timeRange(reply.prediction.start, end)), explainWindow(reply)]
      : h("p.muted", reply.error.status === 404 ? "No window is stored for that time." : reply.error.message);
    show(this.element, card(at === null ? "Why the newest answer" : "Why this answer", back, content));
    this.timeline.highlight({ chosen: at === null ? null : reply.prediction });
  }

  choose(at) {
    if (this.isLabelling) {
      if (this.element.contains(document.activeElement)) this.timeline.element.focus({ preventScroll: true });
      this.element.replaceChildren();
    }
    Object.assign(this, { isLabelling: false, at });
    remember({ at });
    this.timeline.highlight({});
    this.live.now();
    if (at !== null) this.reveal();
  }

  showForm(form, range) {
    this.isLabelling = true;
    this.timeline.highlight({ selection: range });
    this.element.replaceChildren(form);
    form.querySelector("input").focus({ preventScroll: true });
    this.reveal();
  }

  /** On a narrow screen the panel lies below the chart. */
  reveal() {
    if (this.element.offsetTop > this.timeline.element.offsetTop)
      this.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }
}
