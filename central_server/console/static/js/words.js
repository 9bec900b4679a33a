// Numbers and times as people read them.

import { now } from "./http.js";

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
];

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

export function number(value, digits = 0) {
  return value.toLocaleString("en", { maximumFractionDigits: digits });
}

export function signed(value, digits = 0) {
  return value.toLocaleString("en", { maximumFractionDigits: digits, signDisplay: "exceptZero" });
}

export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function distance(metres) {
  if (metres < 999.5) return `${number(metres, metres < 10 ? 1 : 0)}\u00a0m`;
  return `${number(metres / 1000, 1)}\u00a0km`;
}

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${number(seconds)} s`;
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function moment(time) {
  return new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
}

/** As 2027-01-15T06:00, in the browser's zone. */
export function localTime(time) {
  return new Date(time - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

export function ago(time) {
  const seconds = Math.max(0, now() - time) / 1000;
  const [unit, size] = UNITS.find(([, size]) => seconds >= 2 * size) ?? ["s", 1];
  return `${number(seconds / size)} ${unit} ago`;
}

/** The central's messages start in lower case. A name such as v2 or edge-1 stays as it is. */
export function sentence(text) {
  return text.replace(/^[a-z](?=[a-z]*([ ,:]|$))/, (first) => first.toUpperCase());
}

/** Any value of JSON. */
export function shown(value) {
  if (value == null) return "none";
  if (Array.isArray(value)) return value.map(shown).join(", ") || "none";
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}
