// Adding a group, and what can be done to one.

import { removeGroup } from "../actions.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { graphPath, put } from "../http.js";
import { live } from "../live.js";
import { busyObstacle, rollbackAction } from "../switching.js";
import { field, nameInput } from "../widgets.js";

const LEASE =
  "A member with a lease stops serving the current version once it has not reached the central " +
  "for that long, and is then removed, so that it blocks no activation. Without a lease it " +
  "serves on, and activations wait for it.";

export function additionAction() {
  return { text: "Add a group", run: () => askForLease(), obstacle: busyObstacle() };
}

export function groupActions(group) {
  const { name, members, current } = group;
  const mayDiffer = live.fleet.groups.length > 1 || current !== live.fleet.current;
  const isBusy = live.fleet.activation && busyObstacle();
  return [
    mayDiffer && rollbackAction(group),
    { text: "Set lease", run: () => askForLease(group) },
    {
      text: "Remove group",
      run: () => removeGroup(name),
      obstacle: members.length ? "it has members" : isBusy,
      isUsual: members.length > 0,
    },
  ].map((action) => action && { ...action, look: "quiet" });
}

/** Without a group, it makes one. */
function askForLease(group) {
  const { graph } = live;
  const seconds = { type: "number", name: "lease", min: 1, max: 86_400, step: "any" };
  const lease = h("input", { ...seconds, value: group?.lease, placeholder: "No lease" });
  ask({
    title: group ? `Set the lease of ${group.name}` : "Add a group",
    content: [
      !group && field("Name", nameInput("name")),
      h("p", LEASE),
      field("Lease in seconds", lease, "It holds for those who join from now on."),
    ],
    action: group ? "Set lease" : "Add group",
    run(values) {
      const name = group?.name ?? values.get("name");
      if (!group && live.fleet.groups.some((each) => each.name === name)) {
        throw new Error(`there is a group ${name} already`);
      }
      return put(`${graphPath(graph)}/groups/${name}`, {
        lease: Number(values.get("lease")) || null,
      });
    },
  });
}
