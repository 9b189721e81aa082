// What is selected lives in the URL's fragment, so that it can be bookmarked and Back works:
// #component=NAME, #link=NAME.INTERFACE, or #group=NAME for the group that a leaf is in.

import { html } from "./dom.js";

function address(kind, name) {
  return `#${new URLSearchParams({ [kind]: name })}`;
}

export const componentAddress = (component) => address("component", component.name);
export const groupAddress = (group) => address("group", group.members[0].name);
export const linkAddress = (link) => address("link", link.ends[0]);

export function componentAnchor(component, text = component.name) {
  return html("a", { href: componentAddress(component), class: "name", title: text }, text);
}

/**
 * Returns the `component` or the `links` between two components that are selected, the `group`
 * that has to be open to show them, and under `missing` a name that the fabric does not have.
 */
export function readSelection(fabric, groups) {
  const [[kind, name] = []] = new URLSearchParams(location.hash.slice(1));
  const component = fabric.components.get(name);
  const link = kind === "link" && fabric.links.find(({ ends }) => ends.includes(name));

  if (link) {
    const isParallel = (other) => link.components.every((end) => other.components.includes(end));
    return {
      links: link.components[0].links.filter(isParallel),
      group: groups.get(link.components[0]) ?? groups.get(link.components[1]),
    };
  }
  if (!component) return { missing: name };
  if (kind === "group" && groups.has(component)) return { group: groups.get(component) };
  return { component, group: groups.get(component) };
}
