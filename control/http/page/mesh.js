// Places a graph that has no levels, so that distance on the page follows distance in hops: each
// pair of vertices in turn is moved towards its proper distance, by ever smaller steps.

const HOP = 120;
const LEAF_HOP = 0.55;
const CLEARANCE = 58;
const ROUNDS = 24;
// Beyond this many pairs, each vertex is measured against a sample of the others.
const MOST_PAIRS = 120000;

/** The hops from the nearest of `sources` to each vertex, or -1 where there is no path. */
export function hopsFrom(sources, neighbours) {
  const hops = new Int32Array(neighbours.length).fill(-1);
  const queue = [...sources];

  for (const source of sources) hops[source] = 0;
  for (const vertex of queue) {
    for (const next of neighbours[vertex]) {
      if (hops[next] >= 0) continue;
      hops[next] = hops[vertex] + 1;
      queue.push(next);
    }
  }
  return hops;
}

/** Seeded, so that the same fabric always looks the same. */
function randomSource() {
  let state = 1;
  return () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
}

function shuffled(items, random) {
  for (let i = items.length - 1; i > 0; i--) {
    const j = Math.floor(random() * (i + 1));
    [items[i], items[j]] = [items[j], items[i]];
  }
  return items;
}

function findPairs(vertices, neighbours, random) {
  const anchors = shuffled([...vertices.keys()], random).slice(
    0,
    Math.max(8, MOST_PAIRS / vertices.length),
  );
  const saved = (vertex) => (vertices[vertex].isLeaf ? 1 - LEAF_HOP : 0);
  const pair = (a, b, hops) => ({ a, b, hops: hops - saved(a) - saved(b) });
  const pairs = neighbours.flatMap((near, a) =>
    near.filter((b) => a < b).map((b) => pair(a, b, 1)),
  );

  for (const anchor of anchors) {
    const hops = hopsFrom([anchor], neighbours);
    const apart = hops.reduce((a, b) => Math.max(a, b), 1) + 1;
    hops.forEach(
      (n, other) => other !== anchor && pairs.push(pair(anchor, other, n < 0 ? apart : n)),
    );
  }
  return shuffled(pairs, random);
}

/** Moves both by `share` of what it would take to set them `distance` apart. */
function nudge(a, b, distance, share) {
  const dx = a.x - b.x || 0.01;
  const dy = a.y - b.y;
  const now = Math.sqrt(dx * dx + dy * dy);
  const move = (share * (now - distance)) / (2 * now);

  a.x -= move * dx;
  a.y -= move * dy;
  b.x += move * dx;
  b.y += move * dy;
}

/** Spreads each switch's own leaves over the widest gap between its other links, and so off them. */
function fanOut(places, vertices, neighbours) {
  const isOwn = (vertex) => vertices[vertex].isLeaf && neighbours[vertex].length === 1;

  places.forEach(({ x, y }, hub) => {
    const own = neighbours[hub].filter(isOwn);
    const taken = neighbours[hub]
      .filter((other) => !isOwn(other))
      .map((other) => Math.atan2(places[other].y - y, places[other].x - x))
      .sort((a, b) => a - b);
    if (!own.length || !taken.length) return;

    const gaps = taken.map((angle, i) => (taken[i + 1] ?? taken[0] + 2 * Math.PI) - angle);
    const widest = gaps.indexOf(Math.max(...gaps));
    const step = gaps[widest] / (own.length + 1);
    const reach = Math.max(HOP * LEAF_HOP, own.length > 1 ? CLEARANCE / step : 0);
    own.forEach((leaf, i) => {
      const angle = taken[widest] + (i + 1) * step;
      places[leaf] = { x: x + reach * Math.cos(angle), y: y + reach * Math.sin(angle) };
    });
  });
}

/** Only those in the same or the next square of a grid can be too close. */
function separate(places) {
  const squares = new Map();

  for (const place of places) {
    const column = Math.floor(place.x / CLEARANCE);
    const row = Math.floor(place.y / CLEARANCE);
    const square = (i) => (column + (i % 3) - 1) * 65536 + row + Math.floor(i / 3) - 1;
    for (let i = 0; i < 9; i++) {
      for (const other of squares.get(square(i)) ?? []) {
        const isClose = Math.hypot(place.x - other.x, place.y - other.y) < CLEARANCE;
        if (isClose) nudge(place, other, CLEARANCE, 1);
      }
    }
    squares.set(square(4), [...(squares.get(square(4)) ?? []), place]);
  }
}

/** Screens are wider than tall, so the longest axis is made horizontal. */
function turnLevel(places) {
  const mean = (value) => places.reduce((total, place) => total + value(place), 0) / places.length;
  const [x0, y0] = [mean(({ x }) => x), mean(({ y }) => y)];
  const skew = mean(({ x, y }) => (x - x0) * (y - y0));
  const angle =
    Math.atan2(
      2 * skew,
      mean(({ x, y }) => (x - x0) ** 2 - (y - y0) ** 2),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];

  return places.map(({ x, y }) => ({ x: x * cos + y * sin, y: y * cos - x * sin }));
}

export function placeMesh(vertices, neighbours) {
  const random = randomSource();
  const places = vertices.map(() => ({ x: random() * HOP, y: random() * HOP }));
  const pairs = findPairs(vertices, neighbours, random);
  const longest = pairs.reduce((most, { hops }) => Math.max(most, hops), 1);
  // A dense graph has few hops across it, and needs longer ones to make room.
  const hop = Math.max(HOP, (1.7 * CLEARANCE * Math.sqrt(vertices.length)) / longest);

  for (let round = 0; round < ROUNDS; round++) {
    const step = longest ** 2 * (0.02 / longest ** 2) ** (round / (ROUNDS - 1));
    for (const { a, b, hops } of pairs) {
      nudge(places[a], places[b], hops * hop, Math.min(step / (hops * hops), 1));
    }
  }
  fanOut(places, vertices, neighbours);
  for (let round = 0; round < ROUNDS; round++) separate(places);
  return turnLevel(places);
}
