// Numbers and names as people read them.

const PREFIXES = ["", "k", "M", "G", "T"];
const grouped = new Intl.NumberFormat("en");

function scaled(value) {
  let step = 0;
  for (; value >= 999.5 && step < PREFIXES.length - 1; step++) value /= 1000;
  return [Number(value.toPrecision(3)), PREFIXES[step]];
}

export function count(value) {
  return grouped.format(value);
}

export function counted(value, one, many = `${one}s`) {
  return `${count(value)} ${value === 1 ? one : many}`;
}

/** A rate is null until two readings have been taken, and where another node has the counter. */
export function bitRate(value) {
  return value == null ? "–" : `${scaled(Math.round(value)).join(" ")}bit/s`;
}

export function perSecond(value) {
  return value == null ? "–" : `${scaled(Math.round(value * 10) / 10).join("")}/s`;
}

export function hex(value) {
  return `0x${value.toString(16)}`;
}

export function timeOfDay(time) {
  return new Date(time).toTimeString().slice(0, 8);
}

/** Cuts out the middle, since names that are alike tend to differ at the end. */
export function shortened(name, limit) {
  const letters = [...name];
  if (letters.length <= limit) return name;
  const tail = Math.floor(limit / 3);
  return `${letters.slice(0, limit - tail - 1).join("")}…${letters.slice(-tail).join("")}`;
}
