// What all changes to layers on the map have in common.

import { toast } from "../dialogs.js";
import { live, mayEdit } from "../live.js";
import { actions } from "../widgets.js";

/** As `actions`, of which the first stands out. An account that may not write is told why. */
export function editorActions(layer, list) {
  const obstacle = obstacleTo(layer);
  const look = (at) => (at ? "plain" : "primary");
  return actions(list.map((action, at) => action && { obstacle, look: look(at), ...action }));
}

export function obstacleTo(layer) {
  const { layers } = live.session.account;
  if (!mayEdit()) return "this needs the role editor";
  if (!live.fleet) return "your account has only a view of this graph";
  if (layers && !layers.includes(layer)) return `your account may not write the layer ${layer}`;
  return null;
}

/** Tell of a write, by its reply. */
export function announce({ waitsForRepair }, text) {
  if (waitsForRepair) toast("warn", `${text} Satellites get it only after the graph's repair.`);
  else toast("good", text);
}
