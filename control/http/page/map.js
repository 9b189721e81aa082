// Draws a graph in SVG. Elements are made only when its shape changes; a refresh sets classes.

import { byId, patch, setAttribute, svg } from "./dom.js";
import { cidOf, flow, isAmiss } from "./fabric.js";
import { bitRate, counted, shortened } from "./format.js";
import { shapeOf } from "./graph.js";
import { layOut } from "./layout.js";
import { placeCaptions, route } from "./curves.js";
import { componentAddress, groupAddress, linkAddress } from "./selection.js";
import { legend, loadClass, symbol } from "./symbols.js";
import { Viewport } from "./viewport.js";

const LONGEST_LABEL = 13;
const MOST_SPARSE_EDGES = 400;
const MOST_RATED_EDGES = 40;
// From back to front, so that thousands of quiet links do not hide the one that matters.
const LAYERS = [/load0|unknown/, /load1/, /load[2-9]/, /chosen|impaired/, /down|degraded/];

function label(name, { angle, above }) {
  const text = shortened(name, LONGEST_LABEL);
  if (angle == null) return svg("text", { class: "label", y: above ? -24 : 25 }, text);

  const isLeft = Math.cos(angle) < 0;
  return svg(
    "text",
    {
      class: `label ${isLeft ? "before" : "after"}`,
      x: isLeft ? -18 : 18,
      transform: `rotate(${(angle * 180) / Math.PI + (isLeft ? 180 : 0)})`,
    },
    text,
  );
}

function drawVertex(vertex, place) {
  const { isGroup, members } = vertex;
  return svg(
    "a",
    {
      href: isGroup ? groupAddress(vertex) : componentAddress(members[0]),
      transform: `translate(${place.x} ${place.y})`,
      "aria-label": isGroup
        ? `Group of ${members.length}, from ${members[0].name}`
        : members[0].name,
    },
    svg("circle", { class: "halo", r: 19 }),
    symbol(isGroup ? "group" : members[0].kind),
    isGroup ? svg("text", { class: "size" }, members.length) : label(members[0].name, place),
    svg("text", { class: "mark", x: 12, y: -12 }, "!"),
  );
}

function boundsOf(places, vertices) {
  const hasSpokes = places.some(
    (place, i) => place.angle != null && place.level === 0 && !vertices[i].isGroup,
  );
  const span = (axis, room) => {
    const values = places.map((place) => place[axis]);
    const least = values.reduce((a, b) => Math.min(a, b), values[0] ?? 0);
    return [least - room, values.reduce((a, b) => Math.max(a, b), least) - least + 2 * room];
  };
  const [x, width] = span("x", hasSpokes ? 90 : 40);
  const [y, height] = span("y", hasSpokes ? 90 : 24);
  return { x, y, width, height };
}

/** In the busier direction. */
function loadOf({ ends, links }) {
  const rates = flow(ends[0].members, links);
  return Math.max(rates.in, rates.out);
}

function edgeLook(edge) {
  const having = (state) => edge.links.filter((link) => link.state === state).length;

  if (having("down")) return having("down") === edge.links.length ? "down" : "degraded";
  if (!having("up")) return "unknown";
  const isImpaired = edge.links.some((link) => link.impairments.length);
  return loadClass(loadOf(edge)) + (isImpaired ? " impaired" : "");
}

function vertexLook({ isGroup, members }) {
  const dropping = members.some((member) => member.dropping) ? " dropping" : "";
  if (members.every((member) => member.health === members[0].health)) {
    return members[0].health + dropping;
  }
  return (isGroup && members.some(isAmiss) ? "troubled" : "up") + dropping;
}

function describeVertex({ isGroup, members }) {
  const [first] = members;
  if (isGroup) {
    const amiss = members.filter(isAmiss).length;
    return `${counted(members.length, "endpoint")}${amiss ? `, ${amiss} in trouble` : ""}`;
  }
  const direct = first.kind === "memory" && first.links.some((link) => link.direct);
  const address = direct ? "point to point" : `CID ${cidOf(first) ?? "unknown"}`;
  return `${first.name}\n${first.kind}, ${address}, ${first.condition}`;
}

function describeEdge(edge) {
  const { links } = edge;
  const down = links.filter((link) => link.state === "down").length;
  const what =
    links.length > 1
      ? `${links.length} links, ${down} down`
      : `${links[0].ends.join(" – ")}: ${links[0].why ?? links[0].state}`;
  return `${what}\n${bitRate(loadOf(edge))}`;
}

export class FabricMap {
  constructor() {
    this.element = byId("map");
    this.viewport = new Viewport(this.element);
    this.element.addEventListener("pointerover", ({ target }) => this.explain(target));
    this.element.addEventListener("click", ({ target }) => this.chooseEdge(target));
  }

  /** `scope` tells the whole fabric from each open group. */
  show(graph, scope, selection) {
    const shape = shapeOf(graph);

    this.graph = graph;
    if (shape !== this.shape) this.draw(shape, scope);
    this.paint(selection);
  }

  revealComponent(component) {
    this.viewport.reveal(this.places[this.graph.vertexOf.get(component).index]);
  }

  draw(shape, scope) {
    const { vertices, edges } = this.graph;
    const isDense = edges.length > MOST_SPARSE_EDGES;

    // The whole fabric's layout can take a while, so it is kept while a group is open.
    if (scope == null && this.whole?.shape !== shape) {
      this.whole = { shape, places: layOut(this.graph) };
    }
    this.places = scope == null ? this.whole.places : layOut(this.graph);
    this.routes = edges.map((edge) => route(edge, this.places, isDense ? [] : this.places));
    this.vertexElements = vertices.map((vertex) => drawVertex(vertex, this.places[vertex.index]));
    this.edgeElements = this.routes.map(({ path }, i) => svg("path", { d: path, "data-edge": i }));
    this.layers = LAYERS.map(() => svg("g"));
    this.rates = svg("g", { class: "rates" });
    this.tip = svg("title");

    const targets = isDense
      ? []
      : this.routes.map(({ path }, i) => svg("path", { class: "target", d: path, "data-edge": i }));
    const front = svg("g");
    for (const element of this.vertexElements) front.append(element);
    this.element.replaceChildren(svg("g", {}, targets), ...this.layers, this.rates, front);
    this.element.classList.toggle("dense", isDense);
    this.viewport.frame(boundsOf(this.places, vertices), scope === this.scope);
    this.shape = shape;
    this.scope = scope;
    patch(
      byId("legend"),
      legend(
        new Set(vertices.map(({ isGroup, members }) => (isGroup ? "group" : members[0].kind))),
      ),
    );
  }

  paint({ component, links = component?.links ?? [] }) {
    const { vertices, edges, vertexOf } = this.graph;
    const chosenLinks = new Set(links);

    this.element.classList.toggle("choosing", chosenLinks.size > 0);
    vertices.forEach((vertex, i) => {
      const chosen = vertex === vertexOf.get(component) ? " chosen" : "";
      setAttribute(this.vertexElements[i], "class", `vertex ${vertexLook(vertex)}${chosen}`);
    });
    edges.forEach((edge, i) => {
      const element = this.edgeElements[i];
      const look =
        edgeLook(edge) + (edge.links.some((link) => chosenLinks.has(link)) ? " chosen" : "");
      const layer = this.layers[LAYERS.findLastIndex((pattern) => pattern.test(look))];

      setAttribute(element, "class", `edge ${look}`);
      if (element.parentNode !== layer) layer.append(element);
    });
    patch(this.rates, edges.length <= MOST_RATED_EDGES && this.drawRates());
  }

  /** The busiest links have the first choice of room. */
  drawRates() {
    const busy = this.graph.edges
      .map((edge, i) => ({ edge, curve: this.routes[i], load: loadOf(edge) }))
      .filter(({ edge }) => /^load[1-9]/.test(edgeLook(edge)))
      .sort((a, b) => Math.round(Math.log10(b.load)) - Math.round(Math.log10(a.load)));
    const spots = placeCaptions(
      busy.map(({ curve }) => curve),
      this.places,
    );

    return busy.map(({ load }, i) => spots[i] && svg("text", spots[i], bitRate(load)));
  }

  edgeAt(target) {
    return this.graph?.edges[target.dataset.edge];
  }

  /** One tooltip follows the pointer, which spares rewriting thousands at each refresh. */
  explain(target) {
    const holder = target.closest("a") ?? target;
    const vertex = this.graph?.vertices[this.vertexElements.indexOf(holder)];
    const edge = this.edgeAt(target);

    if (!vertex && !edge) return;
    this.tip.textContent = vertex ? describeVertex(vertex) : describeEdge(edge);
    holder.append(this.tip);
  }

  chooseEdge(target) {
    const edge = this.edgeAt(target);
    const group = edge?.ends.find((end) => end.isGroup);

    if (edge) location.hash = group ? groupAddress(group) : linkAddress(edge.links[0]);
  }
}
