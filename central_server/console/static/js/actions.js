// What an operator can stop, evict and delete. Each asks first.

import { link } from "./address.js";
import { ask, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { graphPath, send, versionPath } from "./http.js";
import { live, viewNames } from "./live.js";
import { button } from "./widgets.js";
import { counted } from "./words.js";

export function cancel({ kind, version }) {
  const text = "Every group keeps its current version.";
  askToDelete(`Stop the ${kind} to ${version}?`, text, "Stop", within("activation"));
}

export function evictButton({ name, id }, look = "plain") {
  const text =
    "Activations no longer wait for it. If it is alive, it joins again by itself. " +
    "If it is only cut off and has no lease, it goes on serving its old version.";
  const evict = () => askToDelete(`Evict ${name}?`, text, "Evict", within(`members/${id}`));
  return button("Evict", evict, { look, label: `Evict ${name}`, disabled: Boolean(live.error) });
}

export function removeVersion(version) {
  const text = "Its files are deleted on the central and on all members. This cannot be undone.";
  askToDelete(`Delete ${version}?`, text, "Delete", `segments/${versionPath(live.graph, version)}`);
}

export function removeGroup(name) {
  const text = "A satellite that subscribes with this group's name makes it anew, without a lease.";
  askToDelete(`Remove group ${name}?`, text, "Remove", within(`groups/${name}`));
}

export function removeView(name) {
  const text = "Programs that read it will get an error. The graph keeps all its roads.";
  askToDelete(`Delete view ${name}?`, text, "Delete", within(`views/${name}`));
}

export function removeLayer(name) {
  const text = "All its records go, on every version and server. This cannot be undone.";
  askToDelete(`Delete layer ${name}?`, text, "Delete", `layers/${within(name)}`);
}

export function removeGraph() {
  const { graph, fleet } = live;
  const versions = counted(Object.keys(fleet.states).length, "version");
  ask({
    title: `Delete graph ${graph}?`,
    content: h("p", `Its ${versions} and all its views and layers go too. This cannot be undone.`),
    action: "Delete graph",
    isDangerous: true,
    async run() {
      await send("DELETE", graphPath(graph));
      // Or the start would lead back to one of them.
      for (const name of [graph, ...viewNames()]) delete live.session.graphs[name];
      location.hash = link({ screen: "versions" });
      toast("good", `Graph ${graph} is deleted.`);
    },
  });
}

function within(path) {
  return `${graphPath(live.graph)}/${path}`;
}

function askToDelete(title, text, action, path) {
  const run = () => send("DELETE", path);
  ask({ title, content: h("p", text), action, isDangerous: true, run });
}
