// The fleet: its groups, and how each member is.

import { evict, rollBack } from "../actions.js";
import { amend, link } from "../address.js";
import { h } from "../dom.js";
import { url } from "../http.js";
import { live, mayOperate } from "../live.js";
import { rollout } from "../rollout.js";
import { badge, button, command, empty, figures } from "../widgets.js";
import { ago, counted, moment, number } from "../words.js";
import { consumerLines } from "./consumers.js";
import { memberStatus } from "./status.js";

const MAX_ROWS = 100;
const SEARCH_FROM = 10;
const URGENCY = ["bad", "warn", "busy", "good"];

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
      mayRollBack(fleet) && button(`Roll back to ${fleet.previous}`, () => rollBack()),
    ),
    figures([
      ["Current version", versionLink(fleet.current)],
      ["Previous version", versionLink(fleet.previous)],
      ["Members", number(members.length)],
      ["Need attention", h(troubled ? "span.alarming" : "span", number(troubled))],
    ]),
    rollout(),
    groups.length ? groups.map((group) => groupCard(group, find.toLowerCase())) : noMembers(graph),
  );
}

function mayRollBack({ previous }) {
  return mayOperate() && Boolean(previous) && !live.fleet.activation;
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
  const lease = group.lease ? ` · lease of ${group.lease} s` : "";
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
      (isApart || live.fleet.groups.length > 1) &&
        mayRollBack(group) &&
        button("Roll back group", () => rollBack(group), { look: "quiet" }),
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

function memberRow(group, member) {
  const { id, name, view, ready, lastContact } = member;
  const others = ready.filter((version) => version !== group.current).reverse();
  const more = others.length > 2 ? ` and ${others.length - 2} more` : "";
  return h(
    "tr",
    { "data-key": id },
    h(
      "td",
      h("strong", name),
      h("small", id.slice(0, 8), view !== live.graph && ` · view ${view}`),
    ),
    h(
      "td",
      ready.includes(group.current) ? group.current : h("span.muted", "None"),
      others.length > 0 && h("small", `Holds ${others.slice(0, 2).join(", ")}${more}`),
    ),
    h(
      "td",
      h(".state", badge(member.tone, member.state), member.details, consumerLines(member, group)),
    ),
    h("td", h("span", { title: moment(lastContact) }, ago(lastContact))),
    h(
      "td",
      mayOperate() &&
        button("Evict", () => evict(member), { look: "quiet", label: `Evict ${name}` }),
    ),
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
