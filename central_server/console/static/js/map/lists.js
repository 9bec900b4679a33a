// A list of places on the map, by which a keyboard reaches what a mouse would click.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { number } from "../words.js";
import { item } from "./styles.js";

const MAX_ROWS = 200;

/** `describe` makes {text, note, points} of a row, with the part of the address that picks it. */
export function listed(scene, rows, describe) {
  const entry = (row) => {
    const { text, note, points, ...picked } = describe(row);
    const go = () => (amend({ segment: null, on: null, ...picked }), points && scene.canvas.visit(points));
    return item(String(picked.item) === scene.item, go, text, note && h("small", note));
  };
  const more = rows.length - MAX_ROWS;
  return h(
    ".places",
    rows.slice(0, MAX_ROWS).map(entry),
    more > 0 && h("p.muted", `And ${number(more)} more on the map.`),
  );
}
