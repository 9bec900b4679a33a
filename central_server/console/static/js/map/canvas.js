// MapLibre, which is loaded when the map is first shown.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { redraw } from "../drawing.js";
import { GLYPHS, drawTextLocally } from "./names.js";
import { arrow } from "./styles.js";

const REACH = 7; // how many pixels beside a line still count as on it
const MARGIN = 52; // pixels, which clear the buttons on the map
const LARGE_MAP = { x: 1600, y: 1100 }; // pixels
const NAME = "Map. Arrow keys move it, plus and minus zoom, and Enter picks what is in the middle.";

export class Canvas {
  element = h(".canvas", { "aria-busy": "true" });
  tooltip = h(".tooltip");
  /** Why there is no map, or why a part of it is missing. */
  error = null;
  #map = null;
  #overlays = [];
  #at = null;
  #subject = null;

  /** `onPick` gets the feature that was clicked, if any, and the point. */
  constructor(onPick) {
    this.#start(onPick)
      .catch(() => {
        this.element.removeAttribute("aria-busy");
        this.error = window.maplibregl
          ? "the map needs a browser with WebGL"
          : "MapLibre could not be loaded";
      })
      .then(redraw);
  }

  /**
   * Show exactly these overlays, the last on top. Each is {id, source, layers}, and may have
   * `label`, a function from a feature's properties to its name. Those with one can be picked.
   * One that draws the source of an overlay below it names that as `sourceId`.
   */
  show(overlays) {
    if (!this.#map) return;
    for (const old of this.#overlays.toReversed()) {
      const wanted = overlays.find((each) => each.id === old.id);
      if (wanted && isSame(old, wanted)) continue;
      for (const id of layerIds(old)) this.#map.removeLayer(id);
      const keepsSource = old.sourceId || (wanted && hasSameSource(old, wanted));
      if (!keepsSource) this.#map.removeSource(old.id);
      this.error = null;
    }
    let above;
    for (const overlay of overlays.toReversed()) {
      const { layers, sourceId: id = overlay.id } = overlay;
      const { content, ...source } = overlay.source;
      const ids = layerIds(overlay);
      if (!this.#map.getSource(id)) this.#map.addSource(id, source);
      if (!this.#map.getLayer(ids[0])) {
        layers.forEach((layer, at) =>
          this.#map.addLayer({ ...layer, id: ids[at], source: id }, above),
        );
      }
      above = ids[0];
    }
    this.#overlays = overlays;
  }

  /**
   * Go to a place of the address, "zoom/lat/lon". Without one, fit a subject that is new. The
   * `points` are kept in view, if the address may have shown them on a larger screen.
   */
  look(at, subject, bounds, points = []) {
    if (!this.#map) return;
    const [zoom, lat, lon] = (at ?? "").split("/").map(Number);
    const isPlace = Number.isFinite(zoom + lon) && Math.abs(lat) <= 90;
    const isNew = subject !== this.#subject;
    this.#subject = isPlace || bounds || !isNew ? subject : null;
    if (!isPlace && isNew && bounds) this.#fit(bounds, { animate: false });
    if (!isPlace || at === this.#at) return;
    this.#map.jumpTo({ zoom, center: [lon, lat] });
    const size = { x: this.element.clientWidth, y: this.element.clientHeight };
    if (!this.#holds(size, points) && this.#holds(LARGE_MAP, points)) {
      this.visit(points, { animate: false });
    }
  }

  /** Bring some points into view. */
  visit(points, options = { duration: 600 }) {
    if (!this.#map || !points.length) return;
    const bounds = points.reduce((box, point) => box.extend(point), new maplibregl.LngLatBounds());
    this.#fit(bounds, options);
  }

  focus() {
    this.#map?.getCanvas().focus();
  }

  /** The point in the middle, if the map has one yet. */
  get centre() {
    return this.#subject ? this.#map.getCenter().wrap().toArray() : null;
  }

  /** Whether a map of some size, with this one's middle and zoom, would show all the points. */
  #holds(size, points) {
    const middle = this.#map.project(this.#map.getCenter());
    return points.every((point) => {
      const { x, y } = this.#map.project(point).sub(middle);
      return 2 * Math.abs(x) <= size.x && 2 * Math.abs(y) <= size.y;
    });
  }

  #fit(bounds, options) {
    this.#map.resize();
    this.#map.fitBounds(bounds, { padding: MARGIN, maxZoom: 17.5, ...options });
  }

  async #start(onPick) {
    await Promise.all([
      load(h("script", { src: "maplibre/maplibre-gl.js" })),
      load(h("link", { rel: "stylesheet", href: "maplibre/maplibre-gl.css" })),
    ]);
    const map = new maplibregl.Map({
      container: this.element,
      style: { version: 8, glyphs: GLYPHS, sources: {}, layers: [] },
      localIdeographFontFamily: "sans-serif",
      locale: { "Map.Title": NAME },
      attributionControl: false, // it would take its text as HTML
      dragRotate: false,
      maxPitch: 0,
      maxZoom: 20,
    });
    map.touchZoomRotate.disableRotation();
    map.keyboard.disableRotation();
    map.addControl(new maplibregl.NavigationControl({ showCompass: false }), "top-left");
    map.addControl(new maplibregl.ScaleControl());
    await map.once("style.load");
    map.addImage("arrow", arrow(), { pixelRatio: 2 });
    drawTextLocally(map);

    const pick = (point) => onPick(this.#under(point), map.unproject(point).wrap().toArray());
    map.on("click", (event) => pick(event.point));
    map.getCanvas().addEventListener("keydown", (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault(); // or it would also press a button of a dialog that opens
      pick(map.project(map.getCenter()));
    });
    map.on("mousemove", (event) => this.#hover(map.isMoving() ? null : event.point));
    for (const name of ["mouseout", "movestart"]) map.on(name, () => this.#hover(null));
    map.on("moveend", () => this.#noteCamera());
    map.on("dataloading", () => this.element.setAttribute("aria-busy", true));
    map.on("idle", () => this.element.setAttribute("aria-busy", false));
    map.on("error", ({ sourceId, error }) => {
      if (!sourceId) return console.error(error);
      this.error = `a part of the ${sourceId === "base" ? "base map" : "map"} could not be loaded`;
      redraw();
    });
    this.#map = map;
  }

  /** Ask for all tiles again. */
  reload() {
    if (!this.#map) return location.reload();
    this.show([]);
    redraw();
  }

  #noteCamera() {
    if (this.#subject === null || !this.element.isConnected) return;
    const { lng, lat } = this.#map.getCenter().wrap();
    this.#at = `${this.#map.getZoom().toFixed(2)}/${lat.toFixed(6)}/${lng.toFixed(6)}`;
    amend({ at: this.#at });
  }

  /** Return {overlay, properties} of the nearest feature in the highest overlay that has one. */
  #under({ x, y }) {
    for (const overlay of this.#overlays.filter((each) => each.label).reverse()) {
      for (const reach of [1, REACH]) {
        const box = [
          [x - reach, y - reach],
          [x + reach, y + reach],
        ];
        const [feature] = this.#map.queryRenderedFeatures(box, { layers: layerIds(overlay) });
        if (feature) return { overlay, properties: feature.properties };
      }
    }
    return null;
  }

  #hover(point) {
    const found = point && this.#under(point);
    this.#map.getCanvas().style.cursor = found ? "pointer" : "";
    this.tooltip.textContent = found ? found.overlay.label(found.properties) : "";
    if (found)
      Object.assign(this.tooltip.style, { left: `${point.x + 14}px`, top: `${point.y + 14}px` });
  }
}

function load(element) {
  document.head.append(element);
  return new Promise((resolve, reject) =>
    Object.assign(element, { onload: resolve, onerror: reject }),
  );
}

function layerIds({ id, layers }) {
  return layers.map((_, at) => `${id}-${at}`);
}

function hasSameSource({ source: a }, { source: b }) {
  if (a.content) return a.content === b.content;
  return a.data === b.data && a.tiles?.[0] === b.tiles?.[0];
}

function isSame(a, b) {
  return hasSameSource(a, b) && JSON.stringify(a.layers) === JSON.stringify(b.layers);
}
