// What all changes to layers on the map have in common.

import { toast } from "../dialogs.js";
import { h } from "../dom.js";
import { mayEdit } from "../live.js";
import { button } from "../widgets.js";

/** Each action is [text, onclick]. An account that may not edit is told so. */
export function editorButtons(...actions) {
  const disabled = !mayEdit();
  return [
    actions.map(([text, run], at) => button(text, run, { disabled, look: at ? "plain" : "primary" })),
    disabled && h("small.reason", "This needs the role editor on the whole graph."),
  ];
}

/** Tell of a write, by its reply. */
export function announce({ waitsForRepair }, text) {
  if (waitsForRepair) toast("warn", `${text} Satellites get it only after the graph's repair.`);
  else toast("good", text);
}
