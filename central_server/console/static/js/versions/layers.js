// A graph's layers, which all its versions share.

import { removeLayer } from "../actions.js";
import { h } from "../dom.js";
import { layerNames, live } from "../live.js";
import { actions } from "../widgets.js";

export function layersCard() {
  const names = layerNames();
  return (
    names.length > 0 &&
    h("section.card", { "aria-label": "Layers" }, h("h2", "Layers"), h("ul.rows", names.map(row)))
  );
}

function row(name) {
  const { role, layers } = live.session.account;
  const deletion = {
    text: "Delete",
    label: `Delete layer ${name}`,
    look: "quiet",
    run: () => removeLayer(name),
    obstacle: layers && !layers.includes(name) && "your account is limited to other layers",
  };
  const mayWrite = ["editor", "operator"].includes(role);
  return h("li", { "data-key": name }, h("strong", name), mayWrite && actions([deletion]));
}
