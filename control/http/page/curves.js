// The course of each edge between two placed vertices, and where its caption goes.

const LANE = 22;
const CLEARANCE = 22;
const DETOURS = [0, 60, -60, 120, -120];
const CAPTION = { width: 66, height: 14 };
const CAPTION_SHARES = [0.5, 0.38, 0.62, 0.28, 0.72];

/** `bow` is how far its control point lies to one side. `at` takes a share of the way. */
function curve(a, b, bow) {
  const length = Math.hypot(b.x - a.x, b.y - a.y);
  const beside = (share, aside) => ({
    x: a.x + (b.x - a.x) * share + ((b.y - a.y) * aside) / length,
    y: a.y + (b.y - a.y) * share - ((b.x - a.x) * aside) / length,
  });
  const bend = beside(0.5, bow);
  const at = (share) => beside(share, 2 * share * (1 - share) * bow);
  const touches = ({ x, y }) => {
    const share = ((x - a.x) * (b.x - a.x) + (y - a.y) * (b.y - a.y)) / length ** 2;
    return share > 0 && share < 1 && Math.hypot(at(share).x - x, at(share).y - y) < CLEARANCE;
  };

  return { path: `M${a.x} ${a.y}${bow ? `Q${bend.x} ${bend.y} ` : "L"}${b.x} ${b.y}`, at, touches };
}

/** Parallel edges bow apart. One that ran through any of `obstacles` would seem to end there. */
export function route({ ends, lane }, places, obstacles) {
  const [a, b] = ends.map((end) => places[end.index]);
  if (a === b) return { path: `M${a.x} ${a.y}c50-50 50 50 0 0`, at: () => a };

  const others = obstacles.filter((place) => place !== a && place !== b);
  const detour = DETOURS.find((bow) => !others.some(curve(a, b, bow).touches)) ?? 0;
  return curve(a, b, detour + lane * LANE);
}

/** A spot on each curve that is clear of the vertices and the earlier captions, if there is one. */
export function placeCaptions(curves, places) {
  // A vertex has its name above or below it.
  const taken = places.map(({ x, y, above }) => ({
    x,
    y: y + (above ? -9 : 9),
    width: 44,
    height: 48,
  }));
  const isFree = ({ x, y }) =>
    taken.every(
      (box) =>
        Math.abs(box.x - x) > (box.width + CAPTION.width) / 2 ||
        Math.abs(box.y - y) > (box.height + CAPTION.height) / 2,
    );

  return curves.map(({ at }) => {
    const spot = CAPTION_SHARES.map(at).find(isFree);
    if (spot) taken.push({ ...spot, ...CAPTION });
    return spot;
  });
}
