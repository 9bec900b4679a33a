// A graph's layers, which all its versions share.

import { removeLayer } from "../actions.js";
import { h } from "../dom.js";
import { layerNames, mayEdit } from "../live.js";
import { obstacleTo } from "../map/editing.js";
import { actions } from "../widgets.js";

export function layersCard() {
  const names = layerNames();
  return (
    names.length > 0 &&
    h("section.card", { "aria-label": "Layers" }, h("h2", "Layers"), h("ul.rows", names.map(row)))
  );
}

function row(name) {
  const deletion = {
    text: "Delete",
    label: `Delete layer ${name}`,
    look: "quiet",
    run: () => removeLayer(name),
    obstacle: obstacleTo(name),
  };
  return h("li", { "data-key": name }, h("strong", name), mayEdit() && actions([deletion]));
}
