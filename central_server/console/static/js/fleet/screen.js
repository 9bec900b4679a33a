// The fleet: its groups, and how each member is.

import { evictButton } from "../actions.js";
import { amend, link } from "../address.js";
import { h } from "../dom.js";
import { url } from "../http.js";
import { live, mayOperate } from "../live.js";
import { rollout } from "../rollout.js";
import { activate, busyObstacle, rollbackAction } from "../switching.js";
import { actions, badge, command, empty, figures } from "../widgets.js";
import { ago, counted, moment, number } from "../words.js";
import { consumerLines } from "./consumers.js";
import { additionAction, groupActions } from "./groups.js";
import { memberStatus } from "./status.js";
import { viewsCard } from "./views.js";

const MAX_ROWS = 100;
const SEARCH_FROM = 10;
const URGENCY = ["bad", "warn", "busy", "good"];
const UPGRADE = "It serves without the records and versions that its release would misread.";

export function fleetScreen({ graph, find = "" }) {
  const { fleet } = live;
  if (!fleet) {
    const text = `${graph} is a view. Its members are in the fleet of ${live.session.graphs[graph]}.`;
    return h(".page", empty("A view has no fleet of its own", h("p", text)));
  }
  const groups = fleet.groups.map((group) => ({
    ...group,
    members: group.members.map((member) => ({ ...member, ...memberStatus(fleet, group, member) })),
  }));
  const members = groups.flatMap((group) => group.members);
  const troubled = members.filter((member) => member.tone === "bad").length;
  const attention = h(troubled ? "span.alarming" : "span", number(troubled));
  const oninput = (event) => amend({ find: event.target.value });
  return h(
    ".page",
    { "data-key": "fleet" },
    h(
      "header",
      h("h1", "Fleet"),
      (members.length >= SEARCH_FROM || find) &&
        h("input", {
          type: "search",
          value: find,
          oninput,
          placeholder: "Find a member",
          "aria-label": "Find a member",
        }),
      mayOperate() && actions([additionAction(), rollbackAction(), canaryAction()]),
    ),
    figures([
      ["Current version", versionLink(fleet.current)],
      ["Previous version", versionLink(fleet.previous)],
      ["Members", number(members.length)],
      ["Need attention", live.error ? h("span.muted", "Unknown") : attention],
    ]),
    rollout(),
    groups.map((group) => groupCard(group, find.toLowerCase())),
    !members.length && noMembers(graph),
    viewsCard(),
  );
}

/** While a group is ahead of the central, the next step is to let all follow it. */
function canaryAction() {
  const { current, groups, states } = live.fleet;
  const imported = live.versions.map((each) => each.version).filter((name) => states[name]);
  const later = imported.slice(imported.indexOf(current) + 1);
  const version = later.findLast((name) => groups.some((group) => group.current === name));
  const text = `Activate ${version} everywhere`;
  return (
    version && { text, run: () => activate(version), look: "primary", obstacle: busyObstacle() }
  );
}

function versionLink(version) {
  if (!version) return h("span.muted", "None");
  return h("a", { href: link({ screen: "versions", graph: live.graph, version }) }, version);
}

function groupCard(group, find) {
  const found = group.members.filter(({ name, id }) =>
    `${name} ${id}`.toLowerCase().includes(find),
  );
  if (found.length > MAX_ROWS)
    found.sort((a, b) => URGENCY.indexOf(a.tone) - URGENCY.indexOf(b.tone));
  const lease = ` · ${leaseOf(group)}`;
  const isApart = group.current !== live.fleet.current;
  const headings = ["Member", "Version", "State", "Last contact"].map((text) => h("th", text));
  return h(
    "section.group.card",
    { "data-key": group.name, "aria-label": `Group ${group.name}` },
    h(
      "header",
      h("h2", group.name),
      isApart && group.current && badge("warn", `On ${group.current}, unlike the central`),
      h("span.muted", counted(group.members.length, "member") + lease),
      mayOperate() && actions(groupActions(group)),
    ),
    found.length > 0 &&
      h(
        "table.members",
        h("thead", h("tr", headings, h("td"))),
        h(
          "tbody",
          found.slice(0, MAX_ROWS).map((member) => memberRow(group, member)),
        ),
      ),
    found.length > MAX_ROWS && h("p.muted", `And ${number(found.length - MAX_ROWS)} more.`),
    !found.length &&
      h("p.muted", group.members.length ? "No member matches." : "It has no members."),
  );
}

function leaseOf({ lease }) {
  return lease ? `lease of ${lease} s` : "no lease";
}

function memberRow(group, member) {
  const { id, name, view, ready, lastContact, lease, needsUpgrade } = member;
  const notes = [
    id.slice(0, 8),
    view !== live.graph && `view ${view}`,
    lease !== group.lease && leaseOf(member),
  ];
  const others = ready.filter((version) => version !== group.current).reverse();
  const more = others.length > 2 ? ` and ${others.length - 2} more` : "";
  return h(
    "tr",
    { "data-key": id },
    h("td", h("strong", name), h("small", notes.filter(Boolean).join(" · "))),
    h(
      "td",
      ready.includes(group.current) ? group.current : h("span.muted", "None"),
      others.length > 0 && h("small", `Holds ${others.slice(0, 2).join(", ")}${more}`),
    ),
    h(
      "td",
      h(
        ".state",
        badge(member.tone, member.state),
        member.details,
        needsUpgrade && [badge("warn", "Needs an upgrade"), h("p.muted", UPGRADE)],
        !live.error && consumerLines(member, group),
      ),
    ),
    h("td", h("span", { title: moment(lastContact) }, ago(lastContact))),
    h("td", mayOperate() && evictButton(member, "quiet")),
  );
}

function noMembers(graph) {
  const central = url("").slice(0, -1);
  return empty(
    "No satellite has subscribed",
    h("p", "The central serves this graph alone. With GRAPHIUM_URL set to a satellite, run:"),
    command(`graphium subscribe ${graph} --central ${central} --group routers --user ACCOUNT`),
  );
}
