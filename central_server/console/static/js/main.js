// The frame around the screens.

import { accountMenu, isSigningIn, signInScreen } from "./account.js";
import { address, link } from "./address.js";
import { drawDialogs } from "./dialogs.js";
import { h, patch } from "./dom.js";
import { drawWith, redraw } from "./drawing.js";
import { fleetScreen } from "./fleet/screen.js";
import { historyScreen } from "./history.js";
import { graphNames, live, mayOperate, refresh, startLive, wantedGraph } from "./live.js";
import { mapScreen } from "./map/screen.js";
import { queryScreen } from "./query/screen.js";
import { importNotices } from "./versions/imports.js";
import { versionsScreen } from "./versions/screen.js";
import { uploadVersion } from "./versions/upload.js";
import { button, command, empty, select } from "./widgets.js";
import { moment, sentence } from "./words.js";

const SCREENS = {
  fleet: fleetScreen,
  versions: versionsScreen,
  map: mapScreen,
  history: historyScreen,
  query: queryScreen,
};

function draw() {
  if (isSigningIn()) return show(["Sign in"], brand(), null, signInScreen());
  const screen = Object.hasOwn(SCREENS, address().screen) ? address().screen : "fleet";
  const place = { ...address(), screen, graph: live.session && wantedGraph(live.session) };
  // Once it is in the address, the graph stays when another appears before it.
  if (place.graph && link(place) !== location.hash) history.replaceState(null, "", link(place));
  show([sentence(screen), place.graph], bar(place), trouble(), content(place));
  drawDialogs();
}

function show(titles, bar, trouble, screen) {
  document.title = [...titles, "Graphium"].filter(Boolean).join(" · ");
  for (const [id, content] of Object.entries({ bar, trouble, screen })) {
    patch(document.getElementById(id), content);
  }
}

function brand() {
  return h("span.brand", h("img", { src: "icon.svg", alt: "" }), h("span", "Graphium"));
}

function bar({ screen, graph }) {
  const tab = (name) =>
    h(
      "a",
      { href: link({ screen: name, graph }), "aria-current": name === screen && "page" },
      sentence(name),
    );
  const names = live.session ? graphNames(live.session) : [];
  const onchange = (event) => (location.hash = link({ screen, graph: event.target.value }));
  const options = [...new Set([...names, graph])].map((name) => [name, name]);
  return [
    brand(),
    names.length > 0 && select(options, graph, { onchange, "aria-label": "Graph" }),
    h("nav", { "aria-label": "Screens" }, Object.keys(SCREENS).map(tab)),
    live.session && accountMenu(live.session),
  ];
}

function trouble() {
  if (!live.error) return null;
  const stale = live.heard ? ` What you see is from ${moment(live.heard)}.` : "";
  return [h("span", `${sentence(live.error.message)}.${stale}`), button("Try again", refresh)];
}

function content(place) {
  if (!live.session || live.graph !== place.graph) return !live.error && h("p.waiting", "Loading…");
  if (!place.graph) return h(".page", importNotices(), welcome());
  if (!Object.hasOwn(live.session.graphs, place.graph)) {
    const text = "It does not exist, or your account has not been granted it.";
    const back = h("a.button", { href: link({ screen: place.screen }) }, "Go to the start");
    return h(".page", empty(`There is no graph ${place.graph}`, h("p", text), back));
  }
  return SCREENS[place.screen](place);
}

function welcome() {
  if (!mayOperate()) return empty("No graphs yet", h("p", "Those that you may read appear here."));
  return empty(
    "Import your first graph",
    h("p", "Upload an OpenStreetMap extract or a Graphium file."),
    button("Upload a version", uploadVersion, { look: "primary" }),
    command("graphium import andorra.osm.pbf --graph osm --version v1"),
  );
}

addEventListener("hashchange", () => {
  redraw();
  if (live.session && wantedGraph(live.session) !== live.graph) refresh();
});
drawWith(draw);
startLive();
