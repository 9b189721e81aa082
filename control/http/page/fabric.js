// Joins the rows of the `show` topics into components and links, with rates since the last reading.

const IMPAIRMENTS = ["loss", "corrupt", "duplicate", "delay", "jitter", "rate"];
const HEALTH_OF_STATE = { "C-Up": "up", "C-Down": "down", "C-LP": "asleep", "C-DLP": "asleep" };

export function sum(values) {
  return values.reduce((total, value) => total + (value ?? 0), 0);
}

/** Names may have dots, so the interface is what follows the last one. */
function ownerOf(place) {
  return place.replace(/\.\d+$/, "");
}

/** A topic's counters by key, beside those of the reading before. */
class Meter {
  constructor(topic, keyOf, last) {
    this.taken = topic.taken;
    this.rows = new Map(topic.rows.map((row) => [keyOf(row), row]));
    // The server may give one reading twice. A restarted node's clock may be behind.
    if (last?.taken === this.taken) this.before = last.before;
    else if (last?.taken < this.taken) this.before = { taken: last.taken, rows: last.rows };
  }

  rate(key, counter) {
    const now = this.rows.get(key)?.[counter];
    if (now == null || !this.before) return null;
    const growth = now - (this.before.rows.get(key)?.[counter] ?? 0);
    return Math.max(growth, 0) / (this.taken - this.before.taken);
  }
}

function makeLink(row, components, traffic) {
  // Of a link between nodes, only one end is counted here.
  const bitsFrom = (side) => {
    const bytes =
      traffic.rate(row.ends[side], "tx_bytes") ?? traffic.rate(row.ends[1 - side], "rx_bytes");
    if (bytes == null) return null;
    // What it carried before it went down is in the counters' growth, but is no load now.
    return row.state === "down" ? 0 : 8 * bytes;
  };
  return {
    ends: row.ends,
    components: row.ends.map((end) => components.get(ownerOf(end))),
    state: row.state ?? "unknown",
    why: row.why ?? (row.held && `held: ${row.held}`),
    direct: row.opclass === "p2p64",
    impairments: IMPAIRMENTS.filter((key) => row[key]).map((key) => `${key} ${row[key]}`),
    bits: [bitsFrom(0), bitsFrom(1)],
  };
}

/** One that has lost every link, or its path to the manager, still reads C-Up in its registers. */
function judge({ state, links, quarantined, step, error }) {
  if (state !== "C-Down" && links.length && links.every((link) => link.state === "down")) {
    return { health: "down", condition: "cut off" };
  }
  if (quarantined) return { health: "troubled", condition: "in quarantine" };
  if (error && state !== "C-Down" && HEALTH_OF_STATE[state] !== "asleep") {
    return { health: "troubled", condition: step === "search" ? "not reached" : "not ready" };
  }
  if (state == null) return { health: "unknown", condition: "unknown here" };
  return { health: HEALTH_OF_STATE[state] ?? "troubled", condition: state };
}

function dropKey(row) {
  return `${row.where} ${row.reason}`;
}

function makeDrops(rows, components, meter) {
  const drops = rows.map((row) => ({
    ...row,
    component: components.get(ownerOf(row.where)) ?? components.get(row.where),
    rate: meter.rate(dropKey(row), "count"),
  }));
  for (const drop of drops) {
    if (drop.component && drop.rate) drop.component.dropping = true;
  }
  return drops.sort((a, b) => b.rate - a.rate || b.count - a.count);
}

/** `last` is what the previous call returned, if there was one. */
export function makeFabric({ node, topics }, last) {
  const traffic = new Meter(topics.counters, (row) => row.where, last?.meters.traffic);
  const dropped = new Meter(topics.drops, dropKey, last?.meters.dropped);
  const components = new Map(
    topics.components.rows.map((row) => [row.name, { ...row, links: [] }]),
  );
  // The topics are read one by one, so across an apply a link may name an unknown component.
  const links = topics.links.rows
    .map((row) => makeLink(row, components, traffic))
    .filter((link) => link.components.every(Boolean));

  for (const link of links) {
    for (const component of new Set(link.components)) component.links.push(link);
  }
  for (const { component, step, error } of topics.discovery.rows) {
    if (components.has(component)) Object.assign(components.get(component), { step, error });
  }
  for (const component of components.values()) Object.assign(component, judge(component));
  return {
    components,
    links,
    drops: makeDrops(topics.drops.rows, components, dropped),
    events: topics.events.rows.slice().reverse(),
    managers: topics.managers.rows,
    node,
    dropped: traffic.rows.get("node")?.dropped ?? 0,
    dropRate: traffic.rate("node", "dropped"),
    packetRate: traffic.before
      ? traffic.rate("node", "received") + traffic.rate("node", "originated")
      : null,
    meters: { traffic, dropped },
  };
}

export function peerOf(component, link) {
  return link.components[link.components[0] === component ? 1 : 0];
}

/** Bits a second that leave and enter `components` over these links, or null where unknown. */
export function flow(components, links) {
  const total = (leaving) => {
    const rates = links.map((link) => {
      const side = components.includes(link.components[0]) ? 0 : 1;
      return link.bits[leaving ? side : 1 - side];
    });
    return rates.some((rate) => rate != null) ? sum(rates) : null;
  };
  return { out: total(true), in: total(false) };
}

export function isAmiss(component) {
  return component.health === "down" || component.health === "troubled";
}

/** As the commands write it: SID:CID outside subnet 0. */
export function cidOf({ cid, subnet }) {
  if (cid == null) return null;
  return subnet ? `${subnet}:${cid}` : `${cid}`;
}
