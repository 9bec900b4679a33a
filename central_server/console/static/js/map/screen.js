// The map. Each tab of its panel is a function from the scene to what it adds:
// {panel, overlays, roads, card, onPoint}, of which only `panel` is required.

import { amend, link } from "../address.js";
import { h, patch } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { currentVersion, isRdf, live } from "../live.js";
import { button, choice, empty, notice } from "../widgets.js";
import { sentence } from "../words.js";
import { Canvas } from "./canvas.js";
import { changesTab } from "./changes.js";
import { checksTab } from "./checks.js";
import { closuresTab } from "./closures.js";
import { orphansTab } from "./orphans.js";
import { roadsOverlay, roadsTab } from "./roads.js";
import { routeTab } from "./route.js";
import { pickedSegment } from "./segment.js";

const TABS = {
  roads: roadsTab,
  changes: changesTab,
  checks: checksTab,
  orphans: orphansTab,
  route: routeTab,
  closures: closuresTab,
};
const NOTHING_PICKED = { segment: null, on: null, item: null };

const panel = h("aside.panel", { "aria-label": "What the map shows" });
const picked = h("aside.picked.card", { "aria-label": "Picked" });
const over = h(".over");
let root, canvas, tab;

export function mapScreen(place) {
  const versions = live.versions.filter((each) => each.state !== "DELETED");
  const name = place.version ?? currentVersion() ?? versions.at(-1)?.version;
  const metadata = versions.find((each) => each.version === name);
  if (!metadata) {
    const title = place.version ? `${place.graph} has no version ${name}` : "Nothing to show yet";
    const onward = h(
      "a.button",
      { href: link({ screen: "versions", graph: place.graph }) },
      "Go to the versions",
    );
    return h(".page", empty(title, onward));
  }
  if (isRdf(metadata)) {
    const href = link({ screen: "query", graph: place.graph, version: name });
    const title = `${place.graph} holds RDF, which has no map`;
    return h(".page", empty(title, h("a.button", { href }, "Ask a query")));
  }
  canvas ??= new Canvas(onPick);
  root ??= h(".atlas", panel, h(".ground", canvas.element, over, canvas.tooltip), picked);

  const source = place.view ?? place.graph;
  const path = versionPath(source, name);
  const scene = { ...place, source, version: name, metadata, versions, path, canvas };
  const tabName = Object.hasOwn(TABS, place.tab) ? place.tab : "roads";
  tab = TABS[tabName](scene);
  const segment = pickedSegment(scene);
  const described = fetched(`tiles/${path}`, {}, metadata.id);

  patch(
    panel,
    choices(scene),
    tabs(place, tabName),
    h("section", { "data-key": tabName }, tab.panel),
  );
  patch(picked, card(segment, tab.card));
  patch(over, trouble(described), credit(metadata));
  canvas.show(
    [baseMap(), roadsOverlay(scene, tab.roads), segment?.overlay, tab.overlays]
      .flat()
      .filter(Boolean),
  );
  // Once it is on the page and has a size.
  queueMicrotask(() => canvas.look(place.at, source, described.value?.bounds));
  return root;
}

function onPick(found, point) {
  if (tab.onPoint) tab.onPoint(point, found?.properties);
  else amend({ ...NOTHING_PICKED, ...found?.overlay.pick(found.properties) });
}

function choices({ graph, source, version, versions }) {
  const views = Object.keys(live.session.graphs).filter(
    (name) => name !== graph && live.session.graphs[name] === graph,
  );
  const title = (name) => (name === currentVersion() ? `${name} (current)` : name);
  const options = versions.map((each) => [each.version, title(each.version)]).reverse();
  const sources = [[graph, "Base graph"], ...views.map((name) => [name, name])];
  return h(
    ".pair",
    choice("Version", options, version, (version) => amend({ version, on: null, item: null })),
    views.length > 0 &&
      choice("View", sources, source, (name) =>
        amend({ ...NOTHING_PICKED, view: name === graph ? null : name }),
      ),
  );
}

function tabs(place, chosen) {
  const anchor = (name) =>
    h(
      "a",
      {
        href: link({ ...place, ...NOTHING_PICKED, tab: name }),
        "aria-current": name === chosen && "true",
      },
      sentence(name),
    );
  return h("nav.tabs", { "aria-label": "Map tools" }, Object.keys(TABS).map(anchor));
}

function card(segment, other) {
  if (!segment && !other) return null;
  const close = button("×", () => amend(NOTHING_PICKED), { look: "quiet", label: "Close" });
  return [h("header", h("h2", (segment ?? other).title), close), other?.content, segment?.content];
}

function trouble(described) {
  const message = described.error?.message ?? canvas.error;
  const retry = () => (described.retry(), canvas.reload());
  return message && notice("bad", sentence(message), button("Try again", retry));
}

function credit({ source }) {
  const osm = h(
    "a",
    { href: "https://www.openstreetmap.org/copyright" },
    "© OpenStreetMap contributors",
  );
  const { baseMap, baseMapCredit } = live.session;
  const base = baseMap && baseMapCredit;
  return (
    (source === "OSM" || base) && h("small.credit", source === "OSM" && [osm, base && " · "], base)
  );
}

function baseMap() {
  const { baseMap } = live.session;
  const layers = [{ type: "raster", paint: { "raster-saturation": -0.7, "raster-opacity": 0.55 } }];
  return (
    baseMap && {
      id: "base",
      source: { type: "raster", tiles: [baseMap], tileSize: 256, maxzoom: 19 },
      layers,
    }
  );
}

addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && picked.isConnected && picked.hasChildNodes()) amend(NOTHING_PICKED);
});
