// Decides what the map draws: which components stand alone, and which leaves form a group.
//
// A vertex has a `key`, its `members` and whether it `isLeaf` and `isGroup`. An edge has two
// vertices as `ends`, the `links` that it stands for, and a `lane` among its parallel edges.

import { peerOf } from "./fabric.js";

const MOST_UNGROUPED = 40;
const LARGEST_GROUP = 64;
const MOST_LANES = 4;

function relays(component) {
  return component.kind === "switch" || component.kind === "router";
}

function peersOf(component) {
  return [...new Set(component.links.map((link) => peerOf(component, link)))];
}

function isLeaf(component) {
  return !relays(component) && peersOf(component).every(relays);
}

function collect(map, key, item) {
  if (map.has(key)) map.get(key).push(item);
  else map.set(key, [item]);
}

/** Maps each leaf that is in a group to that group: leaves of the same switches go together. */
export function findGroups(fabric) {
  const leaves = [...fabric.components.values()].filter(isLeaf);
  const bySwitches = new Map();
  const groups = new Map();

  if (leaves.length <= MOST_UNGROUPED) return groups;
  for (const leaf of leaves) {
    collect(
      bySwitches,
      peersOf(leaf)
        .map((peer) => peer.name)
        .sort()
        .join(" "),
      leaf,
    );
  }
  for (const alike of bySwitches.values()) {
    const size = Math.ceil(alike.length / Math.ceil(alike.length / LARGEST_GROUP));
    for (let first = 0; alike.length > 1 && first < alike.length; first += size) {
      const members = alike.slice(first, first + size);
      const group = { members, switches: peersOf(members[0]) };
      for (const member of members) groups.set(member, group);
    }
  }
  return groups;
}

function makeEdges(links, vertexOf) {
  const byEnds = new Map();

  for (const link of links) {
    const [a, b] = link.components.map((component) => vertexOf.get(component));
    if (a && b)
      collect(byEnds, `${Math.min(a.index, b.index)} ${Math.max(a.index, b.index)}`, link);
  }
  return [...byEnds.values()].flatMap((parallel) => {
    const ends = parallel[0].components.map((component) => vertexOf.get(component));
    if (parallel.length > MOST_LANES || ends.some((end) => end.isGroup)) {
      return [{ ends, links: parallel, lane: 0 }];
    }
    return parallel.map((link, i) => ({
      ends,
      links: [link],
      lane: i - (parallel.length - 1) / 2,
    }));
  });
}

function makeGraph(components, links, groups) {
  const vertices = [];
  const vertexOf = new Map();

  for (const component of components) {
    if (vertexOf.has(component)) continue;
    const group = groups.get(component);
    const members = group?.members ?? [component];
    const vertex = {
      index: vertices.length,
      key: `${component.name} ${group ? members.length : component.kind}`,
      members,
      isGroup: Boolean(group),
      isLeaf: isLeaf(component),
    };
    vertices.push(vertex);
    for (const member of members) vertexOf.set(member, vertex);
  }
  return { vertices, vertexOf, edges: makeEdges(links, vertexOf) };
}

export function wholeGraph(fabric, groups) {
  return makeGraph(fabric.components.values(), fabric.links, groups);
}

/** The members one by one, around their switches. */
export function groupGraph({ members, switches }) {
  return makeGraph(
    [...switches, ...members],
    members.flatMap((leaf) => leaf.links),
    new Map(),
  );
}

/** Equal for graphs that would be drawn alike, whatever their state. */
export function shapeOf({ vertices, edges }) {
  const joins = edges.map(({ ends }) => `${ends[0].index} ${ends[1].index}`);
  return [...vertices.map((vertex) => vertex.key), ...joins].join("\n");
}
