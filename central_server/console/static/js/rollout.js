// What goes on in a graph, or has gone wrong, for the top of a screen.

import { cancel, evictButton } from "./actions.js";
import { h } from "./dom.js";
import { memberList, membersOf, obstacleOf, unswitched } from "./fleet/status.js";
import { now } from "./http.js";
import { live, mayOperate } from "./live.js";
import { removeEmptyGroups, repair } from "./switching.js";
import { importNotices } from "./versions/imports.js";
import { updateNotices } from "./versions/updates.js";
import { actions, notice } from "./widgets.js";
import { ago, counted, duration, number } from "./words.js";

const TITLES = { activation: "Activating", rollback: "Rolling back to", repair: "Repairing with" };
const USUAL_VOTE_SECONDS = 1.5;

export function rollout() {
  if (!live.fleet) return null;
  const { activation, outcome, diverged } = live.fleet;
  return [
    diverged && divergence(),
    activation ? running(activation) : outcome?.refusal && refused(outcome),
    lagging(),
    emptyGroups(),
    updateNotices(),
    importNotices(),
  ];
}

function evicting(member) {
  return mayOperate() && evictButton(member);
}

function divergence() {
  const { activation, lostRecords, states } = live.fleet;
  const silent = activation ? [] : membersOf(live.fleet).filter((member) => member.silent);
  const obstacle = !Object.keys(states).length && "the graph has no version, so import one first";
  const text = activation ? "Repair with another version" : "Repair";
  return notice(
    "bad",
    "The central has lost history that its members know of",
    h(
      "p",
      "This follows a restore from a backup. Members go on serving what they have, " +
        "and nothing can be rolled out until a repair puts them all on one version.",
    ),
    lostRecords &&
      h("p", "Satellites hold layer records that the central lacks. The repair can recover them."),
    memberList(silent, obstacleOf, evicting),
    mayOperate() && actions([{ text, run: () => repair(), obstacle }]),
  );
}

function running(activation) {
  const { kind, version, group, groups, phase } = activation;
  const members = groups.filter(Boolean).flatMap((name) => membersOf(live.fleet, name));
  const holding = members.filter((member) => member.ready.includes(version)).length;
  const voted = members.filter((member) => member.voted).length;
  const steps = [
    ["Download", holding],
    ["Verify", phase === "check" ? voted : kind === "repair" ? holding : members.length],
    ["Switch", phase === "check" ? 0 : voted],
  ];
  const step = ([name, done]) =>
    h(
      "li",
      h("span", name, h("span.muted", `${number(done)} of ${number(members.length)}`)),
      h("progress", { value: done, max: members.length || 1, "aria-label": name }),
    );
  const obstacle = kind === "repair" && "a repair cannot be stopped";
  return h(
    "section.rollout.card",
    h(
      "header",
      h("h2", `${TITLES[kind]} ${version}`, group && ` in ${group}`),
      mayOperate() && actions([{ text: "Stop", run: () => cancel(activation), obstacle }]),
    ),
    h("ol.steps", steps.map(step)),
    !live.error && blockers(activation, members),
  );
}

/** Those whose vote is missing, unless they are seen to work towards it. */
function blockers({ kind, version, since, deadline }, members) {
  const isLate = now() / 1000 - since > USUAL_VOTE_SECONDS;
  const why = (member) =>
    obstacleOf(member, version) ??
    (isLate &&
      !member.activity &&
      `has not answered, and was last heard ${ago(member.lastContact)}`);
  const blocking = members.filter((member) => !member.voted && why(member));
  const left = deadline && duration(Math.max(0, deadline - now() / 1000));
  return (
    blocking.length > 0 &&
    notice(
      "warn",
      `Waiting for ${counted(blocking.length, "member")}`,
      memberList(blocking, why, evicting),
      h(
        "p",
        "If you evict a member, the others go on without it.",
        left && ` The ${kind} waits for another ${left}, and then stops.`,
      ),
    )
  );
}

function refused({ activation: { kind, version, since }, refusal, culprits }) {
  const members = new Map(membersOf(live.fleet).map((member) => [member.id, member]));
  const named = culprits.map((each) => ({ ...each, id: each.member }));
  const isWell = (member) =>
    member && !obstacleOf(member, version) && member.lastContact > 1000 * since;
  const news = (member) =>
    isWell(member) ? `. It was heard ${ago(member.lastContact)}, and reports no problem now.` : "";
  const why = ({ id, reason }) => `stopped it: ${reason}${news(members.get(id))}`;
  const evictable = (each) =>
    members.has(each.id) && !isWell(members.get(each.id)) && evicting(each);
  const when = h("span.muted", `It began ${ago(since * 1000)}, and nothing was changed.`);
  return notice(
    "warn",
    `The last ${kind}, to ${version}, did not take place`,
    named.length ? memberList(named, why, evictable) : h("p", refusal),
    when,
  );
}

function lagging() {
  const errors = ({ consumers }) => consumers.filter((each) => each.behind && each.error);
  const failed = unswitched(live.fleet).filter((member) => errors(member).length);
  const why = (member) =>
    errors(member)
      .map(({ name, error }) => `could not switch its ${name}: ${error}`)
      .join("; ");
  return (
    failed.length > 0 &&
    notice(
      "bad",
      "The current version is not served everywhere",
      memberList(failed, why),
      h("p", "A satellite tries again by itself, so remove the cause or roll back."),
    )
  );
}

function emptyGroups() {
  const groups = live.fleet.groups.filter((group) => group.holdsBack);
  if (!groups.length) return null;
  const [{ holdsBack }] = groups;
  const names = groups.map((group) => group.name).join(", ");
  return notice(
    "warn",
    `${groups.length > 1 ? "Empty groups hold" : "An empty group holds"} ${holdsBack} back`,
    h("p", `Every group with members is on ${holdsBack}, but the central waits for ${names}.`),
    mayOperate() &&
      actions([{ text: `Remove ${names}`, run: () => removeEmptyGroups(groups, holdsBack) }]),
  );
}
