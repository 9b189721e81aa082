// The search box: finds components by part of a name, or by CID.

import { byId, html, patch } from "./dom.js";
import { cidOf } from "./fabric.js";
import { count } from "./format.js";
import { componentAddress } from "./selection.js";
import { icon } from "./symbols.js";

const MOST_SHOWN = 10;

/** The name itself first, then that CID, then names that hold the text in any case. */
function search(components, text) {
  const lower = text.toLowerCase();
  return [
    ...new Set([
      ...components.filter(({ name }) => name === text),
      ...components.filter((component) => cidOf(component) === text || `${component.cid}` === text),
      ...components.filter(({ name }) => name.toLowerCase().includes(lower)),
    ]),
  ];
}

function results(found) {
  const result = (component) =>
    html(
      "a",
      { href: componentAddress(component) },
      icon(component.kind, component.health),
      html("bdi", {}, component.name),
      html("small", {}, cidOf(component)),
    );
  const left = found.length - MOST_SHOWN;

  return [
    found.slice(0, MOST_SHOWN).map(result),
    left > 0 && html("p", {}, `and ${count(left)} more`),
    !found.length && html("p", {}, "No component matches."),
  ];
}

/** `components` is a function that gives the present ones. */
export function startFinder(components) {
  const form = byId("find");
  const input = form.querySelector("input");
  const list = byId("found");
  const update = () => {
    const text = input.value.trim();
    patch(list, text !== "" && results(search(components(), text)));
  };

  input.addEventListener("input", update);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    list.querySelector("a")?.click();
  });
  list.addEventListener("click", (event) => {
    const result = event.target.closest("a");
    if (!result) return;
    event.preventDefault();
    location.hash = result.hash;
    input.value = "";
    input.blur();
    update();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input")) return;
    event.preventDefault();
    input.focus();
  });
}
