// What members are doing, and what is wrong with them, in plain words.

import { h } from "../dom.js";
import { live } from "../live.js";
import { progress } from "../widgets.js";
import { ago, duration, number, sentence } from "../words.js";

const MAX_LISTED = 5;

/** Of one group, or without a name of all. */
export function membersOf(fleet, name) {
  return fleet.groups.flatMap((group) => (!name || group.name === name ? group.members : []));
}

/** The members whose hooks or database are not known to serve their group's version. */
export function unswitched(fleet, name) {
  const lags = ({ upToDate, consumers }) => consumers.some((each) => each.behind || !upToDate);
  return membersOf(fleet, name).filter(lags);
}

/** What would keep a member from voting for a version, in words that follow its name. */
export function obstacleOf({ silent, lastContact, fault, errors }, version) {
  if (silent) return `is silent, and was last heard ${ago(lastContact)}`;
  if (fault) return `has a problem: ${fault}`;
  return Object.hasOwn(errors, version) ? `cannot get ${version}: ${errors[version]}` : null;
}

/** Why a member is marked as failing, if it is, in words that follow its name. */
export function failureOf({ fault, errors, consumers }) {
  const ofVersions = Object.entries(errors).map(([version, why]) => `${version}: ${why}`);
  const ofConsumers = consumers.map(({ name, error }) => error && `${name}: ${error}`);
  const failures = [fault, ...ofVersions, ...ofConsumers].filter(Boolean);
  return failures.length > 0 && `is failing: ${failures.join("; ")}`;
}

/** The first few members, each with what `say` and `offer` make of it. */
export function memberList(members, say, offer) {
  const item = (member) =>
    h(
      "li",
      { "data-key": member.id },
      h("span", h("strong", member.name), ` ${say(member)}`),
      offer?.(member),
    );
  const more = members.length - MAX_LISTED;
  const rest = more > 0 && h("li", `And ${number(more)} more.`);
  return members.length > 0 && h("ul.named", members.slice(0, MAX_LISTED).map(item), rest);
}

/** Return {tone, state, details}. */
export function memberStatus(fleet, group, member) {
  if (live.error) return { tone: "plain", state: "Unknown" };
  const { activity, consumers, fault, silent } = member;
  const errors = Object.entries(member.errors).map(([version, why]) => `${version}: ${why}`);
  const problems = (fault ? [sentence(fault)] : errors).map((text) => h("p.problem", text));
  if (silent || failureOf(member))
    return { tone: "bad", state: silent ? "Silent" : "Failing", details: problems };
  if (activity) {
    const { version, step, share, seconds } = activity;
    const state = `${version}: ${step}` + (seconds ? `, for ${duration(seconds)}` : "");
    return { tone: "busy", state, details: progress(step, share) };
  }
  const { activation } = fleet;
  if (activation?.groups.includes(group.name)) {
    if (!member.voted) return { tone: "warn", state: "Has not answered yet" };
    const state = activation.phase === "check" ? `Verified ${activation.version}` : "Switching";
    return { tone: "busy", state };
  }
  if (fleet.diverged) return { tone: "warn", state: "Awaits the repair" };
  if (member.layerError) {
    const details = h("p.problem", sentence(member.layerError));
    return { tone: "warn", state: "Its layers are behind", details };
  }
  const lacking = group.published.filter((version) => !member.ready.includes(version));
  if (lacking.length) return { tone: "warn", state: `Lacks ${lacking.join(", ")}` };
  if (!member.upToDate || consumers.some((each) => each.behind))
    return { tone: "warn", state: "Catching up" };
  return { tone: "good", state: group.current ? "Serving" : "Waiting for a version" };
}
