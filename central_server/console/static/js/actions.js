// What an operator can do to a graph's versions and members. Each asks first.

import { ask, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { Refusal, follow, get, graphPath, send, versionPath } from "./http.js";
import { live, refresh } from "./live.js";
import { verdictList } from "./versions/checks.js";
import { field, notice, select } from "./widgets.js";
import { counted, sentence } from "./words.js";

export function publish(version) {
  const text = "Members download and verify it, and go on serving their current version.";
  askToMove(version, "PUBLISH", "Publish", text);
}

export function activate(version) {
  const text = "Members download it if need be. Then all switch at the same instant, or none does.";
  askToMove(version, "ACTIVE", "Activate", text);
}

/** Of one group, or else of the whole fleet. */
export function rollBack(group) {
  const { graph } = live;
  const { current, previous } = group ?? live.fleet;
  ask({
    title: `Roll back ${group ? `group ${group.name}` : graph} to ${previous}?`,
    content: h("p", `${current} is withdrawn, and can be activated again later.`),
    action: "Roll back",
    isDangerous: true,
    async run() {
      const query = { groupname: group?.name, from: current, to: previous, wait: false };
      announce(await send("POST", `${graphPath(graph)}/rollback`, query), previous, group?.name);
    },
  });
}

export function cancel({ kind, version }) {
  const text = "Every group keeps its current version.";
  askToDelete(
    `Stop the ${kind} to ${version}?`,
    text,
    "Stop",
    `${graphPath(live.graph)}/activation`,
  );
}

export function evict({ name, id }) {
  const text = "Activations no longer wait for it. If it is alive, it joins again by itself.";
  askToDelete(`Evict ${name}?`, text, "Evict", `${graphPath(live.graph)}/members/${id}`);
}

export function remove(version) {
  const text = "Its files are deleted on the central and on all members. This cannot be undone.";
  askToDelete(`Delete ${version}?`, text, "Delete", `segments/${versionPath(live.graph, version)}`);
}

function askToDelete(title, text, action, path) {
  const run = () => send("DELETE", path);
  ask({ title, content: h("p", text), action, isDangerous: true, run });
}

function askToMove(version, state, verb, text) {
  const { graph, fleet } = live;
  const path = versionPath(graph, version);
  const size = (groups) => counted(groups.flatMap((group) => group.members).length, "member");
  const groups = [
    ["", `All groups (${size(fleet.groups)})`],
    ...fleet.groups.map((group) => [group.name, `Only ${group.name} (${size([group])})`]),
  ];

  const lostRecords = [
    ["", "Recover them from the satellites"],
    ["true", "Drop them for good"],
  ];

  async function move(values, force) {
    const groupname = values.get("group");
    const query = { groupname, force, dropLostRecords: values.get("drop"), wait: false };
    const reply = await send("PUT", `metadata/${path}/state/${state}`, query);
    if (state === "ACTIVE") announce(reply, version, groupname);
    else toast("good", `Publishing ${version}.`);
  }

  async function offerForce(values, refusal) {
    const assessment = refusal.status === 422 && (await get(`checks/${path}`).catch(() => null));
    const failed = assessment && assessment.verdicts.filter((each) => each.outcome === "failed");
    ask({
      title: `${version} ${failed ? "fails its checks" : "could not be checked"}`,
      content: [
        failed ? verdictList(graph, version, failed) : notice("bad", sentence(refusal.message)),
        h("p", "If the change is meant, you can go on. That is noted in the audit trail."),
      ],
      action: `${verb} anyway`,
      isDangerous: true,
      run: () => move(values, true),
    });
  }

  ask({
    title: `${verb} ${version}?`,
    content: [
      h("p", text),
      fleet.groups.length > 0 && field("Where", select(groups, "", { name: "group" })),
      state === "ACTIVE" &&
        fleet.lostRecords &&
        field("Records that the central has lost", select(lostRecords, "", { name: "drop" })),
    ],
    action: verb,
    async run(values) {
      try {
        await move(values);
      } catch (error) {
        if (!(error instanceof Refusal && error.message.includes("force=true"))) throw error;
        await offerForce(values, error);
      }
    },
  });
}

/** The dialog closes meanwhile, so that the rollout can be watched. */
function announce(job, version, group) {
  follow(job)
    .then(() => toast("good", `Version ${version} is current${group ? ` in ${group}` : ""}.`))
    .catch((error) => toast("bad", error.message))
    .then(refresh);
}
