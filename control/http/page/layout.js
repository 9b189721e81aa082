// Places a graph's vertices. One that has levels, such as a tree or a leaf-spine, is drawn in rows
// with the leaves at the bottom, or in rings once the rows would be too wide. Any other is a mesh.
//
// A place has `x` and `y`, and on a ring the `angle` that points outwards.

import { hopsFrom, placeMesh } from "./mesh.js";

const WIDEST_ROW = 12;
const MOST_LEVELS = 6;
const COLUMN = 104;
const ROW = 130;
const RING_PITCH = 31;
const RING_GAP = 112;

function neighboursOf({ vertices, edges }) {
  const sets = vertices.map(() => new Set());
  for (const {
    ends: [a, b],
  } of edges) {
    if (a === b) continue;
    sets[a.index].add(b.index);
    sets[b.index].add(a.index);
  }
  return sets.map((set) => [...set]);
}

/** Each vertex's level, the leaves' being 0; or null if many links would run along a level. */
function findLevels({ vertices, edges }, neighbours) {
  const leaves = vertices.filter((vertex) => vertex.isLeaf).map((vertex) => vertex.index);
  const levels = Array.from(hopsFrom(leaves, neighbours), (hops) => (hops < 0 ? 1 : hops));
  const trunks = edges.filter(({ ends }) => !ends.some((end) => end.isLeaf));
  const sideways = trunks.filter(({ ends: [a, b] }) => levels[a.index] === levels[b.index]);
  const isPair = vertices.length - leaves.length <= 2;

  if (levels.some((level) => level >= MOST_LEVELS)) return null;
  return isPair || sideways.length <= trunks.length / 10 ? levels : null;
}

/** Level 1 keeps the file's order. Each other level is sorted to lie near what it is linked to. */
function orderLevels(levels, neighbours) {
  const rows = Array.from({ length: MOST_LEVELS }, () => []);
  const along = [];

  levels.forEach((level, vertex) => rows[level].push(vertex));
  for (const level of [1, 0, ...[...rows.keys()].slice(2)]) {
    const pull = new Map(
      rows[level].map((vertex) => {
        const placed = neighbours[vertex].map((other) => along[other]).filter((at) => at != null);
        return [vertex, placed.length ? placed.reduce((a, b) => a + b) / placed.length : 1];
      }),
    );
    rows[level].sort((a, b) => pull.get(a) - pull.get(b));
    rows[level].forEach((vertex, i) => (along[vertex] = (i + 0.5) / rows[level].length));
  }
  return { rows: rows.filter((row) => row.length), along };
}

function placeRows(rows, along, widest) {
  const places = [];
  rows.forEach((row, level) => {
    for (const vertex of row) {
      places[vertex] = { x: along[vertex] * widest * COLUMN, y: -level * ROW, above: level > 0 };
    }
  });
  return places;
}

function placeRings(rows, along) {
  const radii = [];
  const places = [];
  let radius = -Infinity;

  for (let level = rows.length - 1; level >= 0; level--) {
    const needed = rows[level].length > 1 ? (rows[level].length * RING_PITCH) / (2 * Math.PI) : 0;
    const isCrowded = needed > 4 * RING_GAP && level > 0;
    radius = Math.max(needed && needed + 20, radius + (isCrowded ? 2 : 1) * RING_GAP, 0);
    radii[level] = radius;
  }
  rows.forEach((row, level) => {
    // The inner rings move out to share the room evenly, which spreads the links between them.
    const share = radii[level] && level > 1 ? (radii[1] * (rows.length - level)) / rows.length : 0;
    const reach = Math.max(radii[level], share);
    // Two spines between two leaves would otherwise be four in a line.
    const turn = level % 2 === 0 && level > 0 && row.length === 2 ? 0.25 : 0;
    for (const vertex of row) {
      const angle = 2 * Math.PI * (along[vertex] + turn) - Math.PI / 2;
      places[vertex] = { x: reach * Math.cos(angle), y: reach * Math.sin(angle) };
      if (reach && (level === 0 || row.length > 4)) places[vertex].angle = angle;
    }
  });
  return places;
}

/** Returns a place for each vertex, with its `level` if the graph has levels. */
export function layOut(graph) {
  const neighbours = neighboursOf(graph);
  const levels = findLevels(graph, neighbours);
  if (!levels) return placeMesh(graph.vertices, neighbours);

  const { rows, along } = orderLevels(levels, neighbours);
  const widest = Math.max(...rows.map((row) => row.length));
  const places = widest <= WIDEST_ROW ? placeRows(rows, along, widest) : placeRings(rows, along);
  return places.map((place, vertex) => ({ ...place, level: levels[vertex] }));
}
