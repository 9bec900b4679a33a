// Lists of places on the map, by which a keyboard reaches what a mouse would click.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { button } from "../widgets.js";
import { number } from "../words.js";
import { item } from "./styles.js";

const PAGE_ROWS = 200;

export const NOTHING_PICKED = {
  segment: null,
  on: null,
  item: null,
  find: null,
  near: null,
  street: null,
  placing: null,
};

/** Rows are {text, note, points}, with the part of the address that picks each. */
export function entries(scene, rows) {
  const entry = ({ text, note, points, ...picked }) => {
    const go = () => (amend({ ...NOTHING_PICKED, ...picked }), scene.canvas.visit(points ?? []));
    return item(String(picked.item) === scene.item, go, text, note && h("small", note));
  };
  return h(".places", rows.map(entry));
}

/** Draw one page of some rows. Several lists in a tab need a `name` each. */
export function paged(scene, rows, draw = (some) => entries(scene, some), name = "") {
  if (rows.length <= PAGE_ROWS) return rows.length > 0 && draw(rows);
  const pages = Math.ceil(rows.length / PAGE_ROWS);
  const [, list, wanted] = scene.page?.match(/^(.*?):?(\d+)$/) ?? [];
  const page = list === name ? Math.min(Math.max(wanted, 1), pages) : 1;
  const first = (page - 1) * PAGE_ROWS;
  const some = rows.slice(first, first + PAGE_ROWS);
  const turn = (text, to) =>
    button(text, () => amend({ page: name ? `${name}:${to}` : to }), {
      disabled: to < 1 || to > pages,
    });
  const range = `${number(first + 1)} to ${number(first + some.length)} of ${number(rows.length)}`;
  return [
    h(
      "nav.pages",
      { "aria-label": "Pages" },
      turn("Previous", page - 1),
      h("small", range),
      turn("Next", page + 1),
    ),
    draw(some),
  ];
}

/** The card for an item of the address that is not there, or no longer. */
export function missing(title, text) {
  return { title, content: h("p.muted", text) };
}
