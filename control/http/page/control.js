// A component's Control Space, as `zfab control dump` decodes it. It is read when the component is
// selected and on request, not at each refresh, and a structure is drawn only when it is opened.

import { byId, html, table } from "./dom.js";
import { counted, hex, timeOfDay } from "./format.js";
import { readControlSpace } from "./server.js";

const ENTRIES_AT_ONCE = 100;
const STRUCTURES_AT_ONCE = 200;
const MOST_OPENED_BY_FILTER = 4;
const READS_BEST_IN_HEX = /ptr|addr|^(VCM|EIM|MaxCTL)$/i;
const UNSET = [0, "None", "TgtNone"];

function isRegister(value) {
  return typeof value === "object";
}

/** As in the text of a dump, the parts of a register that are off are left out, unless `inFull`. */
function valueOf(name, value, inFull) {
  if (value === "hidden")
    return html("i", { class: "withheld", title: "Keys are never served" }, value);
  if (isRegister(value)) {
    const parts = Object.entries(value).filter(([, bits]) => inFull || !UNSET.includes(bits));
    const draw = ([part, bits]) => [
      html("span", { class: "part" }, part, "=", valueOf(part, bits)),
      " ",
    ];
    return parts.length ? parts.map(draw) : "0";
  }
  return typeof value === "number" && value > 9 && READS_BEST_IN_HEX.test(name)
    ? hex(value)
    : `${value}`;
}

/** Those fields, or parts of registers, whose names hold `filter`. */
function matching(fields, filter) {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (name.toLowerCase().includes(filter)) return [[name, value]];
    const parts = isRegister(value) ? matching(value, filter) : [];
    return parts.length ? [[name, Object.fromEntries(parts)]] : [];
  });
}

/** Draws `atOnce` items, and a button that is replaced by the next. */
function inPieces(items, atOnce, draw) {
  const rest = items.slice(atOnce);
  if (!rest.length) return draw(items);

  const button = html("button", {}, `Show ${Math.min(rest.length, atOnce)} more`);
  button.addEventListener("click", () => button.replaceWith(inPieces(rest, atOnce, draw)));
  return html("div", {}, draw(items.slice(0, atOnce)), button);
}

function entryTable(entries) {
  const names = Object.keys(entries[0].fields);
  return table(
    ["Row", "Column", ...names],
    entries.map(({ row, column, fields }) => [
      row,
      column,
      ...names.map((name) => valueOf(name, fields[name])),
    ]),
  );
}

function contentOf({ fields, entries }, filter) {
  if (fields) {
    const rows = matching(fields, filter).map(([name, value]) => [
      name,
      valueOf(name, value, filter !== ""),
    ]);
    return table(["Field", "Value"], rows);
  }
  if (!entries?.length) return html("p", { class: "aside" }, "Every entry has its reset value.");
  return inPieces(entries, ENTRIES_AT_ONCE, entryTable);
}

function titleOf({ name, fields }) {
  return name === "Interface" && fields?.InterfaceID != null
    ? `${name} ${fields.InterfaceID}`
    : name;
}

export class ControlView {
  constructor() {
    this.element = byId("control");
    this.readAt = this.element.querySelector("small");
    this.filter = this.element.querySelector("input");
    this.list = this.element.querySelector("div");
    this.opened = new Set([0]);
    this.element.querySelector("button").addEventListener("click", () => this.read());
    this.filter.addEventListener("input", () => this.draw());
  }

  /** With no name, the view is hidden. */
  show(name) {
    if (name === this.name) return;
    this.name = name;
    this.dump = null;
    this.reading = null;
    this.element.hidden = name == null;
    this.list.replaceChildren();
    if (name != null) this.read();
  }

  async read() {
    const reading = readControlSpace(this.name).catch((error) => ({ error }));

    this.reading = reading;
    this.readAt.textContent = "reading…";
    const dump = await reading;
    // Something else may have been selected meanwhile.
    if (this.reading !== reading) return;
    this.dump = dump;
    this.readAt.textContent = dump.error ? "" : `at ${timeOfDay(Date.now())}`;
    this.draw();
  }

  draw() {
    if (!this.dump) return;

    const { error, structures = [], problems = [] } = this.dump;
    const filter = this.filter.value.trim().toLowerCase();
    const isNamed = (structure) => titleOf(structure).toLowerCase().includes(filter);
    const hasField = ({ fields, entries }) =>
      matching(fields ?? entries?.[0]?.fields ?? {}, filter).length;
    const shown = [...new Set([...structures.filter(isNamed), ...structures.filter(hasField)])];
    const opened = filter ? shown.slice(0, MOST_OPENED_BY_FILTER) : [];
    const notes = error
      ? [error.message]
      : [...problems, ...(shown.length ? [] : ["Nothing matches."])];

    this.list.replaceChildren(
      ...notes.map((text) => html("p", { class: "note" }, text)),
      inPieces(shown, STRUCTURES_AT_ONCE, (some) =>
        html(
          "div",
          {},
          some.map((structure) =>
            this.drawStructure(
              structure,
              isNamed(structure) ? "" : filter,
              opened.includes(structure),
            ),
          ),
        ),
      ),
    );
  }

  drawStructure(structure, filter, isOpen) {
    const { address, size, entries } = structure;
    const extent = entries ? counted(entries.length, "entry", "entries") : counted(size, "byte");
    const summary = html(
      "summary",
      {},
      titleOf(structure),
      html("small", {}, `${extent} at ${hex(address)}`),
    );
    const details = html(
      "details",
      { open: isOpen || this.opened.has(address) ? "" : null },
      summary,
    );
    const fill = () => {
      if (details.open && !summary.nextSibling) {
        details.append(
          html("div", { class: entries ? "entries" : "fields" }, contentOf(structure, filter)),
        );
      }
    };

    summary.addEventListener("click", () => this.opened[details.open ? "delete" : "add"](address));
    details.addEventListener("toggle", fill);
    fill();
    return details;
  }
}
