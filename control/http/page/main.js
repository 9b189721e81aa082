// Reads the fabric again and again, and shows it.

import { ControlView } from "./control.js";
import { byId, html, patch } from "./dom.js";
import { makeFabric } from "./fabric.js";
import { startFinder } from "./finder.js";
import { timeOfDay } from "./format.js";
import { findGroups, groupGraph, wholeGraph } from "./graph.js";
import { FabricMap } from "./map.js";
import { groupTitle, panel, showLess, showMore, summary } from "./panel.js";
import { readSelection } from "./selection.js";
import { readNode } from "./server.js";

const SHORTEST_PERIOD_MS = 1000;
const LONGEST_PERIOD_MS = 10000;
// A large fabric is read less often, so that the page takes at most this share of the node's time.
const DUTY = 0.25;

const map = new FabricMap();
const control = new ControlView();
let fabric;
let readAt;

function show() {
  const groups = findGroups(fabric);
  const selection = readSelection(fabric, groups);
  const { group, component } = selection;

  map.show(
    group ? groupGraph(group) : wholeGraph(fabric, groups),
    group?.members[0].name,
    selection,
  );
  patch(
    byId("trail"),
    group && [html("a", { href: "#" }, "Whole fabric"), " › ", groupTitle(group)],
  );
  patch(byId("summary"), summary(fabric));
  patch(byId("panel"), panel(fabric, selection));
  control.show(component?.name);
  return selection;
}

function showOutage(error) {
  const age = readAt ? ` This is the fabric as it was at ${timeOfDay(readAt)}.` : "";

  patch(byId("outage"), error && `${error.message}${age} Trying again.`);
  byId("outage").hidden = !error;
  document.body.classList.toggle("stale", Boolean(error));
}

async function refresh() {
  const reading = await readNode();
  const title = reading.node ? `${reading.fabric} @ ${reading.node}` : reading.fabric;

  fabric = makeFabric(reading, fabric);
  readAt = Date.now();
  document.title = `${title} – zfab`;
  patch(byId("fabric"), title);
  show();
}

function visible() {
  return new Promise((resolve) => {
    if (document.hidden) document.addEventListener("visibilitychange", resolve, { once: true });
    else resolve();
  });
}

async function poll() {
  for (;;) {
    const started = performance.now();
    await refresh().then(() => showOutage(null), showOutage);

    const took = performance.now() - started;
    const period = Math.min(Math.max(took / DUTY, SHORTEST_PERIOD_MS), LONGEST_PERIOD_MS);
    await new Promise((resolve) => setTimeout(resolve, Math.max(period - took, period / 2)));
    await visible();
  }
}

window.addEventListener("hashchange", () => {
  if (!fabric) return;
  showLess();

  const { component } = show();
  if (component) map.revealComponent(component);
  document.querySelector("aside").scrollTop = 0;
});
byId("panel").addEventListener("click", ({ target }) => {
  if (!target.dataset.more) return;
  showMore(target.dataset.more);
  show();
});
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && !target.matches("input")) location.hash = "";
});
startFinder(() => [...(fabric?.components.values() ?? [])]);
poll();
