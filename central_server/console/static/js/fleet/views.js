// The named subsets of a graph, which satellites can subscribe to.

import { removeView } from "../actions.js";
import { link } from "../address.js";
import { ask, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { follow, graphPath, post } from "../http.js";
import { isRdf, live, mayOperate, viewNames } from "../live.js";
import { actions, field, loaded, nameInput, progress } from "../widgets.js";
import { counted, sentence } from "../words.js";
import { membersOf } from "./status.js";

export function viewsCard() {
  const request = fetched(`${graphPath(live.graph)}/views`, {}, null, String(viewNames()));
  const obstacle = live.versions.some(isRdf) && "a view selects roads, and this graph holds RDF";
  const list = (views) =>
    views.length
      ? h("ul.rows", views.map(row))
      : h("p.muted", "None. A view is a part of the graph that is read and subscribed to by name.");
  return h(
    "section.views.card",
    { "aria-label": "Views" },
    h(
      "header",
      h("h2", "Views"),
      mayOperate() && actions([{ text: "Add a view", run: addView, obstacle }]),
    ),
    loaded(request, list),
  );
}

function row({ name, where, area }) {
  const count = membersOf(live.fleet).filter((member) => member.view === name).length;
  const deletion = {
    text: "Delete",
    label: `Delete view ${name}`,
    look: "quiet",
    run: () => removeView(name),
    obstacle: count > 0 && "its members must unsubscribe or be evicted first",
  };
  const definition = [where, area && "within an area", counted(count, "member")];
  return h(
    "li",
    { "data-key": name },
    h(
      "",
      h("a", { href: link({ screen: "map", graph: name }) }, name),
      h("small", definition.filter(Boolean).join(" · ")),
    ),
    mayOperate() && actions([deletion]),
  );
}

function addView() {
  const { graph } = live;
  const input = (name, placeholder) =>
    h("input", { name, placeholder, autocapitalize: "off", autocomplete: "off" });
  ask({
    title: `Add a view of ${graph}`,
    content: [
      h("p", "Give a filter, an area, or both. They apply to every version, and never change."),
      field("Name", nameInput("name")),
      field("Filter", input("where", "frc <= 3"), "CQL2, on the fields and tags of segments."),
      field(
        "Area",
        input("area", "1.45,42.47,1.58,42.55"),
        "West, south, east, north; or GeoJSON.",
      ),
    ],
    action: "Add view",
    async run(values, show) {
      const { name, where, area } = Object.fromEntries(values);
      const definition = { where: where.trim() || null, area: area.trim() || null };
      const job = await post(`${graphPath(graph)}/views/${name}`, { wait: false }, definition);
      await follow(job, ({ step, share }) =>
        show(h("p", sentence(step ?? "waiting")), progress("View", share)),
      );
      toast("good", `View ${name} is made.`);
    },
  });
}
