// Opens the page that the address names, and keeps the bar above it.

import { get } from "./api.js";
import { Changes } from "./changes.js";
import { releaseCharts } from "./charts.js";
import { h, show } from "./dom.js";
import { noModels, unknown } from "./empty.js";
import { fleetPage } from "./fleet/page.js";
import "./keys.js";
import { currentPlace, link, remember } from "./links.js";
import { Live } from "./live.js";
import { modelPage } from "./model/page.js";
import { toast } from "./parts.js";
import { streamPage } from "./stream/page.js";
import { uploadPage } from "./upload/page.js";
import { workPage } from "./work/page.js";

// A page is built from {root, model, place, live, changes, signal}, and returns the function that refreshes it.
const PAGES = new Map([
  ["work", { title: "Work", build: workPage }],
  ["fleet", { title: "Fleet", build: fleetPage }],
  ["stream", { title: "Stream", build: streamPage }],
  ["model", { title: "Model", build: modelPage }],
  ["upload", { title: "Upload", build: uploadPage, standsAlone: true }],
]);
const container = document.getElementById("page");
const picker = document.getElementById("models");
const lastStreams = new Map();
let visit = null;

function open() {
  visit?.abort();
  visit = new AbortController();
  const { signal } = visit;
  const place = currentPlace();
  if (!PAGES.has(place.page)) place.page = "work";
  const { build, standsAlone } = PAGES.get(place.page);
  let page = null;
  toast();

  const live = new Live(async () => {
    const { models } = await get("v1/models", {}, signal);
    if (place.model === undefined && models.length) {
      place.model = models[0].name;
      remember(place);
    }
    const model = models.find(({ name }) => name === place.model);
    showBar(place, models);
    if (!standsAlone) {
      if (page && page.setUp !== setUp(model)) return open();
      if (!model)
        return show(container, models.length ? unknown("model", place.model, link("fleet")) : noModels());
    }
    page ??= {
      setUp: setUp(model),
      refresh: build({ root: freshRoot(), model, place, live, changes, signal }),
    };
    await page.refresh(model, models);
  }, signal);
  const changes = new Changes(() => live.now());
  freshRoot();
}

/** What a page takes as fixed. It changes only when a model is rebuilt, or deleted. */
const setUp = (model) => model && `${model.window} ${model.hop}`;

function freshRoot() {
  releaseCharts(container);
  container.replaceChildren(h("div.stack"));
  return container.firstChild;
}

function showBar({ page, model, stream }, models) {
  if (stream !== undefined) lastStreams.set(model, stream);
  const tabs = [...PAGES].map(([name, { title }]) => {
    const href = link(name, { model, stream: name === "stream" ? lastStreams.get(model) : null });
    return h("a", { href, "aria-current": name === page && "page" }, title);
  });
  show(document.getElementById("pages"), tabs);
  show(
    picker,
    models.map(({ name }) => h("option", { value: name }, name)),
  );
  if (picker.value !== model) picker.value = model;
  picker.hidden = models.length === 0;
  picker.onchange = () => (location.hash = link(page, { model: picker.value }));
  document.title = [stream ?? PAGES.get(page).title, model, "stream-fmm"].filter(Boolean).join(" · ");
}

document.getElementById("skip").onclick = () => container.focus();
window.addEventListener("hashchange", open);
open();
