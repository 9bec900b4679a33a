// The map. Each tab of its panel is a function from the scene to what it adds:
// {panel, overlays, roads, card, onPoint, extent, ends}, of which only `panel` is required.
// `extent` gives the points to show if the address names no place, and is null while they are
// awaited. `ends` are points that stay in view when the address is opened on a smaller screen.

import { address, amend, link, pin } from "../address.js";
import { h, patch } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { currentVersion, isRdf, live, viewNames } from "../live.js";
import { button, choice, empty, notice } from "../widgets.js";
import { sentence } from "../words.js";
import { Canvas } from "./canvas.js";
import { changesTab } from "./changes.js";
import { checksTab } from "./checks.js";
import { closuresTab } from "./closures.js";
import { NOTHING_PICKED } from "./lists.js";
import { namesOverlay } from "./names.js";
import { orphansTab } from "./orphans.js";
import { cornersOf } from "./reading.js";
import { roadsOverlay, roadsTab } from "./roads.js";
import { routeTab } from "./route.js";
import { finder, foundStreet } from "./search.js";
import { pickedSegment } from "./segment.js";
import { acceptTraces, traceTab } from "./trace.js";

const TABS = {
  roads: roadsTab,
  changes: changesTab,
  checks: checksTab,
  orphans: orphansTab,
  route: routeTab,
  closures: closuresTab,
  trace: traceTab,
};
/** What has a meaning on one version only. */
const OF_ONE_VERSION = { on: null, item: null, street: null, page: null, close: null };

const panel = h("aside.panel", { "aria-label": "What the map shows" });
const picked = h("aside.picked.card", { "aria-label": "Picked", tabindex: -1 });
const over = h(".over");
let root, canvas, tab, shownItem, opener;
/** Whether the address named no place, and the tab has yet to say where to look. */
let isUnplaced = false;

export function mapScreen(place) {
  const versions = live.versions.filter((each) => each.state !== "DELETED");
  const name = place.version ?? currentVersion() ?? versions.at(-1)?.version;
  const metadata = versions.find((each) => each.version === name);
  const unknown = [place.version, place.old, place.on].find(
    (wanted) => wanted && !versions.some((each) => each.version === wanted),
  );
  if (!metadata || unknown) {
    const title = unknown ? `${place.graph} has no version ${unknown}` : "Nothing to show yet";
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
  pin({ version: name });
  canvas ??= new Canvas(onPick);
  root ??= acceptTraces(
    h(".atlas", panel, h(".ground", canvas.element, over, canvas.tooltip), picked),
  );

  const source = place.view ?? place.graph;
  const path = versionPath(source, name);
  const described = fetched(`tiles/${path}`, {}, metadata.id);
  const bounds = described.value?.bounds;
  const scene = { ...place, source, version: name, metadata, versions, path, canvas, bounds };
  const tabName = Object.hasOwn(TABS, place.tab) ? place.tab : "roads";
  tab = TABS[tabName](scene);
  const roads = roadsOverlay(scene, tab.roads);
  const road = pickedSegment(scene) ?? foundStreet(scene, roads);

  patch(
    panel,
    choices(scene),
    finder(scene),
    tabs({ ...place, version: name }, tabName),
    h("section", { "data-key": tabName }, tab.panel),
  );
  patch(picked, card(road, tab.card));
  followWithFocus(place.item);
  patch(over, wholeGraph(bounds), trouble(described), credit(metadata));
  canvas.show(
    [baseMap(), roads, road?.overlay, tab.overlays, namesOverlay(roads)].flat().filter(Boolean),
  );
  // Once it is on the page and has a size.
  queueMicrotask(() => look(source, bounds));
  return root;
}

function look(source, bounds) {
  const { at } = address();
  isUnplaced = (isUnplaced || !at) && tab.extent !== undefined;
  canvas.look(at, source, bounds, tab.ends);
  if (!isUnplaced || !tab.extent || !canvas.centre) return;
  isUnplaced = false;
  canvas.visit(tab.extent(), { animate: false });
}

function onPick(found, point) {
  const isRoadOrNothing = !found || found.overlay.id === "roads";
  if (tab.onPoint && isRoadOrNothing) tab.onPoint(point, found?.properties);
  else amend({ ...NOTHING_PICKED, ...found?.overlay.pick(found.properties) });
}

function choices({ graph, source, version, versions }) {
  const views = viewNames();
  const title = (name) => (name === currentVersion() ? `${name} (current)` : name);
  const options = versions.map((each) => [each.version, title(each.version)]).reverse();
  const sources = [[graph, "Base graph"], ...views.map((name) => [name, name])];
  return h(
    ".pair",
    choice("Version", options, version, (version) => amend({ ...OF_ONE_VERSION, version })),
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
        href: link({ ...place, ...NOTHING_PICKED, page: null, tab: name }),
        "aria-current": name === chosen && "true",
      },
      sentence(name),
    );
  return h("nav.tabs", { "aria-label": "Map tools" }, Object.keys(TABS).map(anchor));
}

function card(road, other) {
  if (!road && !other) return null;
  const close = button("×", closeCard, { look: "quiet", label: "Close" });
  return [h("header", h("h2", (road ?? other).title), close), other?.content, road?.content];
}

/** From a long list, Tab would take too long to reach the card. */
function followWithFocus(item) {
  const row = item !== shownItem && panel.querySelector(".places .item:focus-visible");
  shownItem = item;
  if (!row || !picked.hasChildNodes()) return;
  opener = row;
  picked.focus();
}

function closeCard() {
  if (picked.contains(document.activeElement)) (opener?.isConnected ? opener : canvas).focus();
  opener = null;
  amend(NOTHING_PICKED);
}

function wholeGraph(bounds) {
  return bounds && button("Whole graph", () => canvas.visit(cornersOf(bounds)));
}

function trouble(described) {
  const message = described.error?.message ?? canvas.error;
  const retry = () => (described.retry(), canvas.reload());
  return message && notice("bad", sentence(message), button("Try again", retry));
}

export function credit({ source }) {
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

addEventListener("keydown", ({ key, target, defaultPrevented }) => {
  if (key !== "Escape" || defaultPrevented || target.closest?.("dialog")) return;
  if (picked.isConnected && picked.hasChildNodes()) closeCard();
});
