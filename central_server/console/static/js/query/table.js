// An answer as rows and columns.

import { h } from "../dom.js";
import { table } from "../widgets.js";
import { counted, number } from "../words.js";
import { isObject } from "./asking.js";

const MAX_ROWS = 500;
const FORMULA = /^(?!-?[\d.]+$)\s*[=+\-@]/;

export function tableView(run, { rdf }) {
  const { names, rows } = (run.table ??= tabulated(rdf ? run.value : run.value.data));
  if (!names.length) return { content: h("p.muted", "The answer is empty.") };
  const shown = table(names, rows.slice(0, MAX_ROWS));
  const cut = rows.length > MAX_ROWS ? `, of which the first ${number(MAX_ROWS)} are shown` : "";
  return {
    content: h(".rows", { tabindex: 0, role: "group", "aria-label": "Rows" }, shown),
    remark: `${counted(rows.length, "row")}${cut}.`,
    file: () => ["csv", [names, ...rows].map((row) => `${row.map(csvCell)}\r\n`).join("")],
  };
}

function tabulated(value) {
  const records = recordsOf(value, []);
  const names = [...new Set(records.flatMap((record) => [...record.keys()]))];
  return { names, rows: records.map((record) => names.map((name) => record.get(name) ?? "")) };
}

/**
 * Return maps from a column's name to a text. Each object of a list gets its own, which repeats
 * what stands above the list. Lists that stand beside each other follow each other.
 */
function recordsOf(value, path) {
  if (Array.isArray(value) && value.every(isObject)) {
    return value.flatMap((each) => recordsOf(each, path));
  }
  if (!isObject(value)) return [new Map(value === null ? [] : [[path.join("."), textOf(value)]])];
  const parts = Object.entries(value).map(([key, each]) => recordsOf(each, [...path, key]));
  const common = parts.flatMap((part) => (part.length === 1 ? [...part[0]] : []));
  const several = parts.filter((part) => part.length > 1).flat();
  return (several.length ? several : [[]]).map((record) => new Map([...common, ...record]));
}

function textOf(value) {
  const isText = (each) => typeof each === "string";
  if (Array.isArray(value) && value.every(isText)) return value.join(", ");
  return isText(value) ? value : JSON.stringify(value);
}

/** A spreadsheet must not take a street's name for a formula. */
function csvCell(text) {
  const safe = FORMULA.test(text) ? `'${text}` : text;
  return /[",;\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}
