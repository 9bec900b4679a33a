// How a version compares with the current one.

import { link } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { graphPath, versionPath } from "../http.js";
import { currentVersion, isRdf, live } from "../live.js";
import { badge, figures, loaded, notice } from "../widgets.js";
import { counted, number, sentence, signed } from "../words.js";

export const UNCHECKED = "There was no current version to compare it with.";

const TONES = { failed: "bad", passed: "good", skipped: "plain" };

/** A version that awaits its publication is compared now. Any other shows what admission saw. */
export function assessment({ version, id, state }) {
  if (state === "INITIAL") {
    return fetched(`checks/${versionPath(live.graph, version)}`, {}, [id, currentVersion()]);
  }
  return lastAssessment(version);
}

/** What the central has found before. It compares nothing, and so may lack some checks. */
export function lastAssessment(version) {
  const published = live.versions.filter((each) => each.state !== "INITIAL").length;
  const freshness = String([published, live.versions.length, live.fleet?.heldBack.length]);
  const all = fetched(`checks/${graphPath(live.graph)}`, {}, null, freshness);
  return all.value ? { value: all.value.find((each) => each.version === version) ?? {} } : all;
}

export function failuresOf({ verdicts = [] }) {
  return verdicts.filter((verdict) => verdict.outcome === "failed");
}

/** For a dialog that is about to send a version out. */
export function checksWarning(version) {
  const metadata = live.versions.find((each) => each.version === version);
  if (!metadata || isRdf(metadata)) return null;
  const warning = (found) => {
    const failed = failuresOf(found);
    if (!failed.length) return forcedNote(found.forced);
    const title = `It fails ${counted(failed.length, "check")}`;
    const forced = found.forced ? ", and was published by force" : "";
    return notice("bad", title + forced, verdictList(live.graph, version, failed));
  };
  return loaded(assessment(metadata), warning, "Running its checks…");
}

export function overall({ against, verdicts = [], forced }) {
  const failed = failuresOf({ verdicts }).length;
  if (failed) return badge("bad", `${counted(failed, "check")} failed`);
  if (forced) return badge("bad", "Forced past its checks");
  const passed = against && verdicts.some((verdict) => verdict.outcome === "passed");
  return passed ? badge("good", "Checks passed") : null;
}

export function forcedNote(forced) {
  return forced && h("p.problem", `Published by force: ${forced}`);
}

export function checksCard(version, request) {
  const against = request.value?.against;
  const changes = link({ screen: "map", graph: live.graph, version, tab: "changes", old: against });
  return h(
    "section.card",
    h(
      "header",
      h("h2", against ? `Checks against ${against}` : "Checks"),
      against && h(".actions", h("a.button", { href: changes }, "Show changes")),
    ),
    loaded(request, (value) => results(version, value), "Comparing…"),
  );
}

export function verdictList(graph, version, verdicts) {
  const map = (item) => link({ screen: "map", graph, version, tab: "checks", item });
  const where = (verdict) =>
    verdict.outcome === "failed" &&
    verdict.places.length > 0 &&
    h("a", { href: map(placeKey(verdict, 0)) }, `Show ${counted(verdict.places.length, "place")}`);
  return h(
    "ul.verdicts",
    failuresFirst(verdicts).map((verdict) => verdictItem(verdict, where(verdict))),
  );
}

export function verdictItem({ check, subject, outcome, value, threshold, message }, ...more) {
  return h(
    "li",
    badge(TONES[outcome], sentence(outcome)),
    h("strong", check, subject && ` ${subject}`),
    value != null &&
      h("span.measure", `${number(value, 2)}%`, h("span.muted", ` limit ${number(threshold, 2)}%`)),
    h(".reason", sentence(message), " ", more),
  );
}

export function failuresFirst(verdicts) {
  const order = Object.keys(TONES);
  return verdicts.toSorted((a, b) => order.indexOf(a.outcome) - order.indexOf(b.outcome));
}

export function placeKey({ check, subject }, at) {
  return [check, subject, at].filter((part) => part != null).join(":");
}

function results(version, { against, changes, verdicts = [], newSuspects, forced }) {
  const shown = against ? verdicts : verdicts.filter((verdict) => verdict.outcome !== "skipped");
  return [
    forcedNote(forced),
    !against && !forced && h("p.muted", UNCHECKED),
    changes &&
      figures([
        ["Length", `${signed(changes.kilometresAfter - changes.kilometresBefore, 1)} km`],
        ...["added", "removed", "reshaped", "retagged"].map((kind) => [
          sentence(kind),
          number(changes[kind]),
        ]),
      ]),
    shown.length > 0 && verdictList(live.graph, version, shown),
    newSuspects?.total > 0 && suspectList(newSuspects),
  ];
}

function suspectList({ total, listed }) {
  const item = ({ kind, names, streetTypes, url }) =>
    h(
      "li",
      h("a", { href: url, target: "_blank", rel: "noreferrer" }, kind),
      `: ${(names.length ? names : streetTypes).join(", ")}`,
    );
  return h(
    "details",
    h("summary", `${counted(total, "new place")} may be mapped wrongly`),
    h("ul", listed.map(item)),
    total > listed.length && h("p.muted", `And ${number(total - listed.length)} more.`),
  );
}
