// What goes on in a graph, or has gone wrong, for the top of a screen.

import { cancel } from "./actions.js";
import { h } from "./dom.js";
import { live, mayOperate } from "./live.js";
import { button, notice, progress } from "./widgets.js";
import { ago, number, sentence } from "./words.js";

const TITLES = { activation: "Activating", rollback: "Rolling back to", repair: "Repairing with" };
const REPAIR = "Evict dead members, then repair it by activating a version on all groups.";
const LOST = "Satellites hold layer records that the central lacks. The repair can recover them.";

export function rollout() {
  const { activation, outcome, diverged, lostRecords } = live.fleet ?? {};
  return [
    diverged &&
      notice(
        "bad",
        "The central has lost history that its members know of",
        h("p", REPAIR),
        lostRecords && h("p", LOST),
      ),
    activation ? running(activation) : outcome?.refusal && refused(outcome),
    live.jobs.filter((job) => job.kind === "import").map(importing),
  ];
}

function running(activation) {
  const { kind, version, group, groups, phase } = activation;
  const moving = live.fleet.groups.filter((each) => groups.includes(each.name));
  const members = moving.flatMap((each) => each.members);
  const holding = members.filter((member) => member.ready.includes(version)).length;
  const voted = members.filter((member) => member.voted).length;
  const steps = [
    ["Download", holding],
    ["Verify", phase === "check" ? voted : members.length],
    ["Switch", phase === "check" ? 0 : voted],
  ];
  const step = ([name, done]) =>
    h(
      "li",
      h("span", name, h("span.muted", `${number(done)} of ${number(members.length)}`)),
      h("progress", { value: done, max: members.length || 1, "aria-label": name }),
    );
  return h(
    "section.rollout.card",
    h(
      "header",
      h("h2", `${TITLES[kind]} ${version}`, group && ` in ${group}`),
      mayOperate() && kind !== "repair" && button("Stop", () => cancel(activation)),
    ),
    h("ol.steps", steps.map(step)),
  );
}

function refused({ activation, refusal }) {
  const title = `The last ${activation.kind}, to ${activation.version}, did not take place`;
  return notice(
    "warn",
    title,
    h("p", refusal, h("span.muted", ` · ${ago(activation.since * 1000)}`)),
  );
}

function importing({ version, account, step, share }) {
  const doing = h("p", `${sentence(step ?? "waiting")} · started by ${account}`);
  return notice("busy", `Importing ${version}`, doing, progress("Import", share));
}
