// What a member is doing, in a word or two.

import { h } from "../dom.js";
import { progress } from "../widgets.js";
import { duration, sentence } from "../words.js";

/** Return {tone, state, details}. */
export function memberStatus(fleet, group, member) {
  const { activity, consumers, fault, silent } = member;
  const errors = Object.entries(member.errors).map(([version, why]) => `${version}: ${why}`);
  const problems = (fault ? [sentence(fault)] : errors).map((text) => h("p.problem", text));
  const isFailing = problems.length || consumers.some((each) => each.error);
  if (silent || isFailing)
    return { tone: "bad", state: silent ? "Silent" : "Failing", details: problems };
  if (activity) {
    const { version, step, share, seconds } = activity;
    const state = `${version}: ${step}` + (seconds ? `, for ${duration(seconds)}` : "");
    return { tone: "busy", state, details: progress(step, share) };
  }
  const { activation } = fleet;
  if (activation?.groups.includes(group.name)) {
    if (!member.voted) return { tone: "warn", state: "Its vote is awaited" };
    const state = activation.phase === "check" ? `Verified ${activation.version}` : "Switching";
    return { tone: "busy", state };
  }
  if (member.layerError) {
    const details = h("p.problem", sentence(member.layerError));
    return { tone: "warn", state: "Its layers are behind", details };
  }
  const lacking = group.published.filter((version) => !member.ready.includes(version));
  if (lacking.length) return { tone: "warn", state: `Lacks ${lacking.join(", ")}` };
  if (!member.upToDate || consumers.some((each) => each.behind))
    return { tone: "warn", state: "Catching up" };
  if (member.needsUpgrade) {
    const details = h("p.muted", "It serves without the records and versions that it would misread.");
    return { tone: "warn", state: "Needs an upgrade", details };
  }
  return { tone: "good", state: group.current ? "Serving" : "Waiting for a version" };
}
