// All that the page asks of the node. Addresses are relative, so it works below a proxy's path too.

const PATIENCE_MS = 20000;

async function get(address) {
  let response;
  let text;

  try {
    response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    text = await response.text();
  } catch {
    throw new Error("The node does not answer.");
  }
  if (!response.ok) throw new Error(`The node says: ${text.trim() || response.statusText}.`);
  return JSON.parse(text);
}

export function readNode() {
  return get("page/reading");
}

export function readControlSpace(component) {
  return get(`api/control?component=${encodeURIComponent(component)}`);
}
