// How components and links look, on the map and in its legend. Shape tells the kind, and a mark
// or a dash tells trouble, so that nothing depends on colour alone.

import { html, svg } from "./dom.js";

const OUTLINES = {
  bridge: "M-11 0a11 11 0 1 0 22 0a11 11 0 1 0-22 0z",
  memory: "M-12-8h24v16h-4v-3h-4v3h-8v-3h-4v3h-4z",
  io: "M-11-8a11 4 0 0 1 22 0v16a11 4 0 0 1-22 0z",
  switch: "M-8-12h16q4 0 4 4v16q0 4-4 4h-16q-4 0-4-4v-16q0-4 4-4z",
  router: "M0-14l14 14l-14 14l-14-14z",
  external: "M-6-11h12l7 11l-7 11h-12l-7-11z",
  group: "M-14 0a14 14 0 1 0 28 0a14 14 0 1 0-28 0z",
};
const MARKS = {
  switch: "M-6-4h12m-3-3l3 3l-3 3M6 4h-12m3-3l-3 3l3 3",
  io: "M-11-7a11 4 0 0 0 22 0M-11 1a11 4 0 0 0 22 0",
};
const LOADS = [
  { least: 0, name: "idle" },
  { least: 1e4, name: "10 kbit/s" },
  { least: 1e6, name: "1 Mbit/s" },
  { least: 1e8, name: "100 Mbit/s" },
  { least: 1e10, name: "10 Gbit/s" },
];

export function symbol(kind) {
  return [
    svg("path", { class: `shape ${kind}`, d: OUTLINES[kind] ?? OUTLINES.external }),
    kind in MARKS && svg("path", { class: "arrows", d: MARKS[kind] }),
  ];
}

export function icon(kind, health = "") {
  return svg("svg", { class: `icon ${health}`, viewBox: "-16 -16 32 32" }, symbol(kind));
}

export function loadClass(bits) {
  return `load${LOADS.findLastIndex(({ least }) => bits >= least)}`;
}

export function legend(kinds) {
  const entry = (picture, name) => html("span", {}, picture, name);
  const line = (look) =>
    svg(
      "svg",
      { class: "line", viewBox: "0 -6 24 12" },
      svg("path", { class: `edge ${look}`, d: "M0 0h24" }),
    );

  return [
    html(
      "div",
      {},
      Object.keys(OUTLINES)
        .filter((kind) => kinds.has(kind))
        .map((kind) => entry(icon(kind), kind)),
      entry(icon("bridge", "dropping"), "dropping"),
    ),
    html(
      "div",
      {},
      LOADS.map(({ least, name }) => entry(line(loadClass(least)), name)),
      entry(line("load0 impaired"), "impaired"),
      entry(line("down"), "down"),
    ),
  ];
}
