// What all changes to layers on the map have in common.

import { toast } from "../dialogs.js";
import { h } from "../dom.js";
import { live } from "../live.js";
import { button } from "../widgets.js";

/** Each action is [text, onclick]. An account that may not write the layer is told why. */
export function editorButtons(layer, ...actions) {
  const reason = whyNotEditable(layer);
  const draw = ([text, run], at) =>
    button(text, run, { disabled: Boolean(reason), look: at ? "plain" : "primary" });
  return [actions.map(draw), reason && h("small.reason", reason)];
}

export function whyNotEditable(layer) {
  const { role, layers } = live.session.account;
  if (!["editor", "operator"].includes(role)) return "This needs the role editor.";
  if (!live.fleet) return "Your account has only a view of this graph.";
  if (layers && !layers.includes(layer)) return `Your account may not write the layer ${layer}.`;
  return null;
}

/** Tell of a write, by its reply. */
export function announce({ waitsForRepair }, text) {
  if (waitsForRepair) toast("warn", `${text} Satellites get it only after the graph's repair.`);
  else toast("good", text);
}
