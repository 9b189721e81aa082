// Makes elements. Text enters the page only here, as text nodes and attribute values, so no name
// is ever parsed as markup.

function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** Nested arrays are flattened, and null, undefined, false and "" left out. */
function present(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "");
}

export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return furnish(element, attributes, children);
}

export function byId(id) {
  return document.getElementById(id);
}

/** Writing even the same value makes the browser style the element again. */
export function setAttribute(element, name, value) {
  if (element.getAttribute(name) !== value) element.setAttribute(name, value);
}

function patchNode(shown, wanted) {
  if (shown.nodeName !== wanted.nodeName) {
    shown.replaceWith(wanted);
  } else if (shown.nodeType === Node.TEXT_NODE) {
    if (shown.data !== wanted.data) shown.data = wanted.data;
  } else {
    for (const name of shown.getAttributeNames()) {
      if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
    }
    for (const { name, value } of wanted.attributes) setAttribute(shown, name, value);
    patchChildren(shown, [...wanted.childNodes]);
  }
}

function patchChildren(parent, wanted) {
  const shown = [...parent.childNodes];
  wanted.forEach((node, i) => (i < shown.length ? patchNode(shown[i], node) : parent.append(node)));
  shown.slice(wanted.length).forEach((node) => node.remove());
}

/**
 * Gives `parent` these children by changing only what differs, so that focus, selected text and a
 * click in progress outlive a refresh. The children must have no listeners of their own.
 */
export function patch(parent, ...children) {
  patchChildren(parent, [...html("div", {}, children).childNodes]);
}

/** A heading that starts with "#" is that of a column of numbers. */
export function table(headings, rows) {
  const align = (i) => ({ class: headings[i].startsWith("#") && "number" });
  const heading = (text, i) => html("th", align(i), text.replace(/^#/, ""));
  const row = (cells) =>
    html(
      "tr",
      {},
      cells.map((cell, i) => html("td", align(i), cell)),
    );
  return html(
    "table",
    {},
    html("thead", {}, html("tr", {}, headings.map(heading))),
    html("tbody", {}, rows.map(row)),
  );
}

/** The items of a description list. Those without a value are left out. */
export function facts(pairs) {
  return pairs
    .filter(([, value]) => value != null && value !== false)
    .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
}
