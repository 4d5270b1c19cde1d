// Opens the page that the address names, and keeps the bar above it.

import { get } from "./api.js";
import { releaseCharts } from "./charts.js";
import { h, show } from "./dom.js";
import { noModels, unknown } from "./empty.js";
import { fleetPage } from "./fleet/page.js";
import { currentPlace, link } from "./links.js";
import { Live } from "./live.js";
import { modelPage } from "./model/page.js";
import { toast } from "./parts.js";
import { streamPage } from "./stream/page.js";

// A page is built from {root, model, stream, at, live, signal}, and returns the function that refreshes it.
const PAGES = new Map([
  ["fleet", fleetPage],
  ["stream", streamPage],
  ["model", modelPage],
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
  if (!PAGES.has(place.page)) place.page = "fleet";
  let page = null;
  toast();

  const live = new Live(async () => {
    const { models } = await get("v1/models", {}, signal);
    place.model ??= models[0]?.name;
    const model = models.find(({ name }) => name === place.model);
    showBar(place, models);
    if (!model) {
      if (page) return open();
      return show(container, models.length ? unknown("model", place.model, link("fleet")) : noModels());
    }
    if (page && page.setUp !== setUp(model)) return open();
    page ??= {
      setUp: setUp(model),
      refresh: PAGES.get(place.page)({ ...place, model, root: freshRoot(), live, signal }),
    };
    await page.refresh(model);
  }, signal);
  freshRoot();
}

/** What a page takes as fixed. It changes only when a model is deleted and made again. */
const setUp = ({ window, hop }) => `${window} ${hop}`;

function freshRoot() {
  releaseCharts(container);
  container.replaceChildren(h("div.stack"));
  return container.firstChild;
}

function showBar({ page, model, stream }, models) {
  if (stream !== null) lastStreams.set(model, stream);
  const tab = (name, title, values) =>
    h("a", { href: link(name, { model, ...values }), "aria-current": name === page && "page" }, title);
  const tabs = [
    tab("fleet", "Fleet"),
    tab("stream", "Stream", { stream: lastStreams.get(model) }),
    tab("model", "Model"),
  ];
  show(document.getElementById("pages"), tabs);
  show(
    picker,
    models.map(({ name }) => h("option", { value: name }, name)),
  );
  if (picker.value !== model) picker.value = model;
  picker.hidden = models.length === 0;
  picker.onchange = () => (location.hash = link(page, { model: picker.value }));
  document.title = [stream, model, "stream-fmm"].filter(Boolean).join(" · ");
}

window.addEventListener("hashchange", open);
open();
