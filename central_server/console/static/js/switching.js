// Publishing, activating, repairing and rolling back. Each asks first, and says what is in its way.

import { evictButton } from "./actions.js";
import { ask, toast } from "./dialogs.js";
import { h } from "./dom.js";
import { failureOf, memberList, membersOf, obstacleOf, unswitched } from "./fleet/status.js";
import { Refusal, follow, get, graphPath, patiently, send, versionPath } from "./http.js";
import { live, refresh } from "./live.js";
import { checksWarning, failuresOf, verdictList } from "./versions/checks.js";
import { field, notice, select } from "./widgets.js";
import { counted, sentence } from "./words.js";

const LOST_RECORDS = [
  ["", "Recover them from the satellites"],
  ["true", "Drop them for good"],
];

export function publish(version) {
  const text = "Members download and verify it, and go on serving their current version.";
  askToMove(version, "PUBLISH", "Publish", text);
}

export function activate(version) {
  const text = "Members download it if need be. Then all switch at the same instant, or none does.";
  askToMove(version, "ACTIVE", "Activate", text);
}

export function repair(offered = live.fleet.current) {
  const { graph } = live;
  const versions = Object.keys(live.fleet.states).reverse();
  const options = versions.map((version) => [version, version]);
  ask({
    title: `Repair ${graph}?`,
    content(values) {
      const version = values.get("version") ?? offered ?? versions[0];
      const records = select(LOST_RECORDS, values.get("drop"), { name: "drop" });
      return [
        h(
          "p",
          "All groups switch to one version. Reads of the current version fail until every " +
            "member has it or is evicted, and a repair cannot be stopped.",
        ),
        field("Version", select(options, version, { name: "version" })),
        live.fleet.lostRecords && field("Records that the central has lost", records),
        checksWarning(version),
        membersWarning(version, "hold up the repair"),
      ];
    },
    action: "Repair",
    isDangerous: true,
    run: (values) =>
      move(graph, values.get("version"), "ACTIVE", { dropLostRecords: values.get("drop") }),
  });
}

/** Remove the empty groups that keep the central from a version, and let it follow. */
export function removeEmptyGroups(groups, version) {
  const { graph } = live;
  const names = groups.map((group) => group.name);
  ask({
    title: `Remove ${names.join(", ")}?`,
    content: h("p", `The central then switches to ${version}, which the other groups are on.`),
    action: "Remove",
    isDangerous: true,
    async run() {
      for (const name of names) await send("DELETE", `${graphPath(graph)}/groups/${name}`);
      await move(graph, version, "ACTIVE", {});
    },
  });
}

/** What `actions` takes, for one group or else for the whole fleet. */
export function rollbackAction(group) {
  const { previous, rollbackRefusal } = group ?? live.fleet;
  const text = group ? "Roll back group" : "Roll back" + (previous ? ` to ${previous}` : "");
  return { text, run: () => rollBack(group), obstacle: busyObstacle() ?? rollbackRefusal };
}

/** Why no activation or rollback can start now, if none can. */
export function busyObstacle() {
  const { activation, diverged } = live.fleet;
  if (diverged) return "the graph needs a repair first";
  return activation && `the ${activation.kind} to ${activation.version} is still running`;
}

function rollBack(group) {
  const { graph } = live;
  const { current, previous } = group ?? live.fleet;
  ask({
    title: `Roll back ${group ? `group ${group.name}` : graph} to ${previous}?`,
    content: () => [
      h("p", `${current} is withdrawn, and can be activated again later.`),
      membersWarning(previous, "stop the rollback", group?.name),
    ],
    action: "Roll back",
    isDangerous: true,
    async run() {
      const query = { groupname: group?.name, from: current, to: previous, wait: false };
      const job = await send("POST", `${graphPath(graph)}/rollback`, query);
      announce(job, graph, previous, group?.name);
    },
  });
}

function askToMove(version, state, verb, text) {
  const { graph } = live;
  const size = (name) => counted(membersOf(live.fleet, name).length, "member");
  const groups = () => [
    ["", `All groups (${size()})`],
    ...live.fleet.groups.map(({ name }) => [name, `Only ${name} (${size(name)})`]),
  ];

  async function offerForce(query, refusal) {
    const path = `checks/${versionPath(graph, version)}`;
    const assessment = refusal.status === 422 && (await get(path).catch(() => null));
    ask({
      title: `${version} ${assessment ? "fails its checks" : "could not be checked"}`,
      content: [
        assessment
          ? verdictList(graph, version, failuresOf(assessment))
          : notice("bad", sentence(refusal.message)),
        h("p", "If the change is meant, you can go on. That is noted in the audit trail."),
      ],
      action: `${verb} anyway`,
      isDangerous: true,
      run: () => move(graph, version, state, { ...query, force: true }),
    });
  }

  ask({
    title: `${verb} ${version}?`,
    content(values) {
      const group = values.get("group");
      const effect = state === "ACTIVE" ? "stop the activation" : "not get it";
      return [
        h("p", text),
        live.fleet.groups.length > 0 && field("Where", select(groups(), group, { name: "group" })),
        checksWarning(version),
        membersWarning(version, effect, group),
      ];
    },
    action: verb,
    async run(values) {
      const query = { groupname: values.get("group") };
      try {
        await move(graph, version, state, query);
      } catch (error) {
        if (!(error instanceof Refusal && error.message.includes("force=true"))) throw error;
        await offerForce(query, error);
      }
    },
  });
}

function membersWarning(version, effect, group) {
  const why = (member) => obstacleOf(member, version) ?? failureOf(member);
  const members = membersOf(live.fleet, group).filter(why);
  const list = memberList(members, why, (each) => obstacleOf(each, version) && evictButton(each));
  const isInTheWay = members.every((member) => obstacleOf(member, version));
  const title = `${counted(members.length, "member")} may ${isInTheWay ? effect : "not follow"}`;
  return members.length > 0 && notice("warn", title, list);
}

async function move(graph, version, state, query) {
  const path = `metadata/${versionPath(graph, version)}/state/${state}`;
  const reply = await send("PUT", path, { ...query, wait: false });
  if (state === "ACTIVE") announce(reply, graph, version, query.groupname);
  else toast("busy", `Publishing ${version}.`);
}

/** The dialog closes meanwhile, so that the rollout can be watched. */
async function announce(job, graph, version, group) {
  const where = group ? ` in ${group}` : "";
  const fleet = () => live.graph === graph && live.fleet;
  const currents = () => String([live.fleet, ...live.fleet.groups].map((each) => each.current));
  const before = fleet() && currents();
  try {
    await follow(job);
    const names = (await failedSwitches(graph, group)).map((member) => member.name).join(", ");
    const failure = `Version ${version} is activated${where}, but ${names} did not follow.`;
    if (names) toast("bad", failure, () => fleet() && !unswitched(live.fleet, group).length);
    else toast("good", `Version ${version} is current${where}.`);
  } catch (error) {
    toast("bad", error.message, () => before && fleet() && currents() !== before);
  }
  refresh();
}

/** Hooks and databases switch after the commit. Wait for them, and return the members that fail. */
async function failedSwitches(graph, group) {
  const hasFailed = ({ silent, fault, upToDate, consumers }) =>
    silent || fault || (upToDate && consumers.some((each) => each.error));
  const read = async () => unswitched(await get(`${graphPath(graph)}/fleet`), group);
  return patiently(read, (members) => members.every(hasFailed));
}
