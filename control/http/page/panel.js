// The header's figures, and the panel beside the map: about the whole fabric, or what is selected.

import { facts, html, table } from "./dom.js";
import { cidOf, flow, isAmiss, sum } from "./fabric.js";
import { bitRate, count, counted, perSecond, timeOfDay } from "./format.js";
import { componentAnchor, linkAddress } from "./selection.js";
import { icon } from "./symbols.js";

const FIRST_ROWS = 5;
const MORE_ROWS = 100;
const limits = new Map();

export function showMore(sectionId) {
  limits.set(sectionId, (limits.get(sectionId) ?? FIRST_ROWS) + MORE_ROWS);
}

export function showLess() {
  limits.clear();
}

/** Only the first items are drawn, with a button for more. With none and no `empty`, nothing is. */
function section(id, title, items, draw, empty) {
  if (!items.length && !empty) return null;

  const shown = items.slice(0, limits.get(id) ?? FIRST_ROWS);
  const left = items.length - shown.length;
  return html(
    "section",
    { id },
    html("h3", {}, title, " ", html("small", {}, items.length ? count(items.length) : empty)),
    items.length > 0 && draw(shown),
    left > 0 && html("button", { "data-more": id }, `Show ${Math.min(left, MORE_ROWS)} more`),
  );
}

function badge(health, text) {
  return html("span", { class: `badge ${health}` }, text);
}

function aside(text) {
  return text ? html("div", { class: "aside" }, text) : null;
}

function nameOf(component) {
  return html("span", { class: "named" }, icon(component.kind), componentAnchor(component));
}

function endAnchor(link, side) {
  return componentAnchor(link.components[side], link.ends[side]);
}

/** Each link is written from the end that is among `near`, if one is. */
function linkTable(links, near = []) {
  return table(
    ["From", "To", "State", "#Sent", "#Received"],
    links.map((link) => {
      const side = near.includes(link.components[1]) && !near.includes(link.components[0]) ? 1 : 0;
      return [
        endAnchor(link, side),
        endAnchor(link, 1 - side),
        [
          html("a", { href: linkAddress(link) }, badge(link.state, link.state)),
          aside(link.why),
          aside(link.impairments.join(", ")),
        ],
        bitRate(link.bits[side]),
        bitRate(link.bits[1 - side]),
      ];
    }),
  );
}

function linkSection(links, near) {
  const weight = (link) => (link.state === "down" ? 1 : 0);
  const sorted = links.slice().sort((a, b) => weight(b) - weight(a));
  return section("links", "Links", sorted, (shown) => linkTable(shown, near), "none");
}

function downTable(links) {
  return table(
    ["From", "To", "Why"],
    links.map((link) => [endAnchor(link, 0), endAnchor(link, 1), aside(link.why)]),
  );
}

function troubleTable(components) {
  return table(
    ["Name", "State", "Why"],
    components.map((component) => [
      nameOf(component),
      badge(component.health, component.condition),
      aside(component.error),
    ]),
  );
}

function componentTable(components) {
  return table(
    ["Name", "CID", "State", "#Sent", "#Received"],
    components.map((component) => {
      const rates = flow([component], component.links);
      return [
        nameOf(component),
        cidOf(component) ?? "–",
        badge(component.health, component.condition),
        bitRate(rates.out),
        bitRate(rates.in),
      ];
    }),
  );
}

function dropSection(drops) {
  const isFirstOfReason = (drop) => drop === drops.find(({ reason }) => reason === drop.reason);
  const row = (drop) => [
    drop.component ? componentAnchor(drop.component, drop.where) : drop.where,
    [drop.reason, isFirstOfReason(drop) && aside(drop.meaning)],
    count(drop.count),
    drop.rate ? badge("troubled", perSecond(drop.rate)) : perSecond(drop.rate),
  ];
  const draw = (shown) => table(["Where", "Reason", "#Packets", "#Now"], shown.map(row));
  return section("drops", "Drops", drops, draw, "none");
}

function placeOf(event) {
  return event.interface == null ? event.component : `${event.component}.${event.interface}`;
}

function eventSection(events, fabric) {
  const row = (event) => {
    const component = fabric.components.get(event.component);
    return [
      html("time", { datetime: event.time, title: event.time }, timeOfDay(event.time)),
      component ? componentAnchor(component, placeOf(event)) : placeOf(event),
      [event.event, event.count > 1 && ` × ${count(event.count)}`, aside(event.detail)],
    ];
  };
  const draw = (shown) => table(["Time", "Where", "Event"], shown.map(row));
  return section("events", "Events", events, draw, "none");
}

function historyOf(components, fabric) {
  const names = new Set(components.map((component) => component.name));
  return [
    dropSection(fabric.drops.filter((drop) => names.has(drop.component?.name))),
    eventSection(
      fabric.events.filter((event) => names.has(event.component)),
      fabric,
    ),
  ];
}

function heading(...content) {
  const close = html(
    "a",
    { href: "#", class: "close", "aria-label": "Close", title: "Close (Esc)" },
    "×",
  );
  return html("h2", {}, html("span", {}, content), close);
}

/** What a node of a lab cannot know. */
function horizonNote({ node, components, managers }) {
  if (![...components.values()].some((component) => component.node && component.node !== node))
    return null;

  const managing = managers.find((row) => row.active && row.role !== "local")?.node;
  return html(
    "p",
    { class: "note" },
    `Load and drops are those that node ${node} counts.`,
    managing &&
      managing !== node &&
      ` The events, and the state of other nodes' components, are on node ${managing}, which has the manager.`,
  );
}

function fabricPanel(fabric, missing) {
  const load = (link) => Math.max(...link.bits);
  const busy = fabric.links.filter((link) => load(link) > 0).sort((a, b) => load(b) - load(a));
  const idleWord = fabric.packetRate == null ? "measuring…" : "all idle";
  const down = fabric.links.filter((link) => link.state === "down");
  const amiss = [...fabric.components.values()].filter(isAmiss);

  return [
    missing && html("p", { class: "note" }, "This fabric has no ", html("bdi", {}, missing), "."),
    horizonNote(fabric),
    section("amiss", "Components in trouble", amiss, troubleTable),
    section("down", "Links down", down, downTable),
    section("busiest", "Busiest links", busy, linkTable, idleWord),
    dropSection(fabric.drops),
    eventSection(fabric.events, fabric),
  ];
}

function componentPanel(component, fabric) {
  const manager = fabric.managers.find((row) => row.component === component.name);
  const rates = flow([component], component.links);

  return [
    heading(icon(component.kind, component.health), html("bdi", {}, component.name)),
    html(
      "dl",
      {},
      facts([
        ["Kind", component.kind],
        ["CID", cidOf(component) ?? "–"],
        ["State", badge(component.health, component.condition)],
        ["Node", component.node],
        ["Manager", manager && `${manager.role}, ${manager.state ?? "unknown here"}`],
        ["Sent", bitRate(rates.out)],
        ["Received", bitRate(rates.in)],
      ]),
    ),
    component.error && html("p", { class: "note" }, `The manager says: ${component.error}`),
    linkSection(component.links, [component]),
    historyOf([component], fabric),
  ];
}

function linksPanel(links, fabric) {
  const [a, b] = links[0].components;
  const ends = new Set(links.flatMap((link) => link.ends));

  return [
    heading(componentAnchor(a), " – ", componentAnchor(b)),
    linkSection(links, [a]),
    dropSection(fabric.drops.filter((drop) => ends.has(drop.where))),
    eventSection(
      fabric.events.filter((event) => ends.has(placeOf(event))),
      fabric,
    ),
  ];
}

export function groupTitle({ members, switches }) {
  const anchors = switches.map((component, i) => [i > 0 && ", ", componentAnchor(component)]);
  return [
    counted(members.length, "endpoint"),
    anchors.length ? [" on ", anchors] : " with no link",
  ];
}

function groupPanel(group, fabric) {
  const members = group.members.slice().sort((a, b) => isAmiss(b) - isAmiss(a));
  return [
    heading(groupTitle(group)),
    section("members", "Members", members, componentTable),
    historyOf(members, fabric),
  ];
}

export function panel(fabric, { component, links, group, missing }) {
  if (component) return componentPanel(component, fabric);
  if (links) return linksPanel(links, fabric);
  return group ? groupPanel(group, fabric) : fabricPanel(fabric, missing);
}

function tally(total, faults, word) {
  return [count(total), " ", faults > 0 && badge("down", `${count(faults)} ${word}`)];
}

function managerSummary({ managers, components }) {
  const active = managers.find((row) => row.active);
  const component = components.get(active?.component);

  if (component) return componentAnchor(component);
  return managers.length ? badge("troubled", "none active") : "none in the file";
}

export function summary(fabric) {
  const components = [...fabric.components.values()];
  const down = sum(fabric.links.map((link) => link.state === "down"));

  return facts([
    ["Components", tally(components.length, sum(components.map(isAmiss)), "in trouble")],
    ["Links", tally(fabric.links.length, down, "down")],
    ["Manager", managerSummary(fabric)],
    ["Packets", perSecond(fabric.packetRate)],
    [
      "Dropped",
      [
        count(fabric.dropped),
        " ",
        fabric.dropRate > 0 && badge("troubled", perSecond(fabric.dropRate)),
      ],
    ],
  ]);
}
