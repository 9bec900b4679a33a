// How the unattended updates of a graph went, and the versions that the checks hold back.

import { link } from "../address.js";
import { h } from "../dom.js";
import { now } from "../http.js";
import { live } from "../live.js";
import { facts, notice } from "../widgets.js";
import { ago, moment, sentence } from "../words.js";

const LONGEST_UPDATE = 6 * 3_600_000;

export function updateNotices() {
  const { updates, heldBack } = live.fleet;
  const { failing, lastFailure, lastSuccess, unfinishedSince } = updates ?? {};
  const success = lastSuccess
    ? `The last success was ${ago(lastSuccess.time)}.`
    : "None has succeeded.";
  return [
    failing &&
      notice(
        "bad",
        `The last update failed ${ago(lastFailure.time)}`,
        h("p", summary(lastFailure)),
        h("span.muted", success),
      ),
    unfinishedSince &&
      now() - unfinishedSince > LONGEST_UPDATE &&
      notice("warn", `An update that began ${ago(unfinishedSince)} hangs, or was killed`),
    heldBack.map(held),
  ];
}

export function updatesCard() {
  const { updates } = live.fleet;
  if (!updates) return null;
  const told = (run) => (run ? [summary(run), h("small", ` ${moment(run.time)}`)] : "None");
  const { lastSuccess, lastFailure, unfinishedSince } = updates;
  return h(
    "section.updates.card",
    { "aria-label": "Updates" },
    h("h2", "Updates"),
    facts([
      ["Last success", told(lastSuccess)],
      ["Last failure", told(lastFailure)],
      ["Not yet ended", unfinishedSince && `One that began ${ago(unfinishedSince)}`],
    ]),
  );
}

/** Further lines are advice for a terminal. */
function summary({ version, message }) {
  const [first] = message.split(":\n");
  return version ? `${version}: ${first}` : sentence(first);
}

function held({ version, failures }) {
  const href = link({ screen: "versions", graph: live.graph, version });
  const checks = failures.map((line) => line.split(/ is |:/)[0]).join(", ");
  return notice(
    "warn",
    `The checks hold back ${version}`,
    h("p", `It fails ${checks}. `, h("a", { href }, "See why"), ", then activate or delete it."),
  );
}
