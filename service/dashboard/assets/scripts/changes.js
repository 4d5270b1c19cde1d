// What the user changes on a page: one thing at a time, each reported, and each with its undo.

import { h } from "./dom.js";
import { action, toast } from "./parts.js";

export class Changes {
  undoSteps = [];
  isBusy = false;

  constructor(onChange) {
    this.onChange = onChange;
  }

  /** `work` gives `{done, undo}`: what to tell the user, and how to take it back. Says whether it was made. */
  async make(work) {
    if (this.isBusy) return false;
    this.isBusy = true;
    toast("Saving…");
    try {
      const { done, undo } = await work();
      if (undo) this.undoSteps.push(undo);
      toast(h("span", done), undo && this.undoButton());
      return true;
    } catch (error) {
      toast(h("span", error.message, !error.status && " Try again: nothing will be done twice."));
      return false;
    } finally {
      this.isBusy = false;
      this.onChange();
    }
  }

  undo() {
    return this.make(async () => {
      try {
        await this.undoSteps.at(-1)();
      } catch (error) {
        // A step that the server refuses would block all those before it.
        if (error.status < 500) this.undoSteps.pop();
        throw error;
      }
      this.undoSteps.pop();
      return { done: "Undone." };
    });
  }

  undoButton() {
    return action("Undo", () => this.undo(), { disabled: !this.undoSteps.length, "aria-keyshortcuts": "u" });
  }
}
