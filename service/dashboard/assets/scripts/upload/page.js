// Upload: read an export, show how it was read, and load it into a model. The server keeps no file in between.

import { get, modelPath, request } from "../api.js";
import { h, show } from "../dom.js";
import * as format from "../format.js";
import { link } from "../links.js";
import { card } from "../parts.js";
import { reading } from "./reading.js";
import { Settings } from "./settings.js";

const mebibytes = (bytes) => `${format.number(bytes / 2 ** 20, 3)} MiB`;

export function uploadPage(context) {
  const page = new UploadPage(context);
  return (_, models) => page.refresh(models);
}

class UploadPage {
  settings = new Settings();
  limitNote = h("p.muted");
  result = h("div.stack", { "aria-live": "polite" });
  outcome = h("div.stack", { role: "status" });
  modelName = h("input", { list: "model-names", required: true, autocomplete: "off" });
  modelNames = h("datalist", { id: "model-names" });
  loadButton = h("button.primary", "Load it");
  file = null;
  limit = null;
  attempt = null;

  constructor({ root, model, signal }) {
    Object.assign(this, { root, signal });
    // A model that still waits for its first samples is where they are meant to go.
    this.wantedModel = model?.streams === 0 ? model.name : null;
    const picker = h("input", { type: "file", onchange: () => this.choose(picker.files[0]) });
    this.settings.element.onchange = () => this.inspect();
    this.readCard = card("How it was read", null, this.result, this.settings.element);
    this.loadCard = card(
      "Load it into a model",
      "A new name makes a new model",
      h(
        "form.row.bottom",
        { onsubmit: (event) => this.load(event) },
        h("label", "Model name", this.modelName),
        this.loadButton,
      ),
      this.modelNames,
      this.outcome,
    );
    this.readCard.hidden = this.loadCard.hidden = true;
    this.dropZone = h(
      "section.card.empty.drop",
      h("label", h("strong", "Drop an export here, or choose it"), picker),
      this.limitNote,
    );
    document.addEventListener("dragover", (event) => event.preventDefault(), { signal });
    document.addEventListener("drop", (event) => this.drop(event, picker), { signal });
  }

  async refresh(models) {
    show(
      this.modelNames,
      models.map(({ name }) => h("option", { value: name })),
    );
    if (this.limit !== null) return;
    this.limit = (await get("v1/uploads", {}, this.signal)).max_bytes;
    show(
      this.limitNote,
      `CSV, Excel, Parquet, JSON lines or line protocol, of up to ${mebibytes(this.limit)}.`,
    );
    this.root.append(h("h1", "Upload an export"), this.dropZone, this.readCard, this.loadCard);
  }

  drop(event, picker) {
    event.preventDefault();
    if (!event.dataTransfer.files.length) return;
    picker.files = event.dataTransfer.files;
    this.choose(picker.files[0]);
  }

  choose(file) {
    if (!file) return;
    this.file = file;
    this.modelName.value = this.wantedModel ?? file.name.replace(/(?<=.)\..*/, "");
    this.settings.clear();
    this.inspect();
  }

  async post(path, signal) {
    const { file, limit } = this;
    if (file.size > limit)
      throw new Error(
        `The file has ${mebibytes(file.size)}, past the limit of ${mebibytes(limit)}. ` +
          "Upload a part of it, or send all of it with `stream-fmm replay`.",
      );
    const query = { name: file.name, ...this.settings.values() };
    const headers = { "Content-Type": "application/octet-stream" };
    return (await request(path, { method: "POST", query, headers, body: file, signal })).json();
  }

  problem(error) {
    return h("p.banner.bad", h("span", this.settings.linked(error.message)));
  }

  async inspect() {
    this.attempt?.abort();
    const { signal } = (this.attempt = new AbortController());
    [this.readCard.hidden, this.loadCard.hidden] = [false, true];
    show(this.result, h("p.muted", `Reading ${this.file.name}…`));
    show(this.outcome);
    try {
      show(this.result, reading(await this.post("v1/uploads/inspect", signal), this.settings));
      this.loadCard.hidden = false;
    } catch (error) {
      if (signal.aborted) return;
      show(this.result, this.problem(error));
      if (error.status === 422) this.settings.element.open = true;
    }
  }

  async load(event) {
    event.preventDefault();
    const model = this.modelName.value.trim();
    this.loadButton.disabled = true;
    show(this.outcome, h("p.muted", "Loading…"));
    try {
      const { lines, streams } = await this.post(`${modelPath(model)}/upload`);
      const next = h("a.button.primary", { href: link("work", { model }) }, "See what is unusual");
      const first = h("a.button", { href: link("stream", { model, stream: streams[0] }) }, "Open the chart");
      this.outcome.replaceChildren(
        h(
          "ul.bullets",
          lines.map((line) => h("li", this.settings.linked(line))),
        ),
        h("div.row", next, first),
      );
      next.focus();
    } catch (error) {
      show(this.outcome, this.problem(error));
    }
    this.loadButton.disabled = false;
  }
}
