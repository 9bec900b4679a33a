// The parts from which overlays and their legends are made.

import { h } from "../dom.js";
import { url } from "../http.js";

export const RED = "#dc2f2f";
export const BLUE = "#2470e0";
export const GREEN = "#189a58";
export const ORANGE = "#ef8a17";
export const PURPLE = "#9154d6";
export const TEAL = "#0fa3b1";
export const PINK = "#d6438f";
export const BLACK = "#16222e";
export const GREY = "#a4aeb8";
export const HALO = "#f02fc2";

const ROUND = { "line-cap": "round", "line-join": "round" };
const sources = new WeakMap();

/** `revision` is not for the server: it tells MapLibre that the tiles are new ones. */
export function tiles(path, revision) {
  return { type: "vector", tiles: [url(`${path}/{z}/{x}/{y}.pbf`, { revision })], maxzoom: 16 };
}

/** A source that stays the same for as long as the object `owner` does. */
export function features(owner, make) {
  if (!sources.has(owner)) {
    sources.set(owner, { type: "geojson", data: { type: "FeatureCollection", features: make() } });
  }
  return sources.get(owner);
}

/** A source of a few features, which stays the same for as long as they are equal. */
export function few(list) {
  const data = { type: "FeatureCollection", features: list.filter(Boolean) };
  return { type: "geojson", data, content: JSON.stringify(data) };
}

export function feature(type, coordinates, properties = {}) {
  return { type: "Feature", geometry: { type, coordinates }, properties };
}

/** `width` is in pixels at zoom 13, and may be an expression. */
export function lines(colour, width, { opacity = 1, ...more } = {}) {
  const widths = [
    [5, 0.6],
    [13, 1],
    [19, 4],
  ].flatMap(([zoom, times]) => [zoom, ["*", times, width]]);
  const paint = {
    "line-color": colour,
    "line-opacity": opacity,
    "line-width": ["interpolate", ["exponential", 1.3], ["zoom"], ...widths],
  };
  return { type: "line", layout: ROUND, paint, ...more };
}

export function dashes(colour, width, more) {
  const { paint, ...layer } = lines(colour, width, more);
  return { ...layer, layout: {}, paint: { ...paint, "line-dasharray": [1.5, 1] } };
}

/** `turn` is in degrees from the line's own direction. */
export function arrows(turn, more) {
  const layout = {
    "symbol-placement": "line",
    "symbol-spacing": 70,
    "icon-image": "arrow",
    "icon-rotate": turn,
  };
  return { type: "symbol", minzoom: 15, layout, ...more };
}

export function dots(colour, radius, filter = true) {
  const paint = {
    "circle-color": colour,
    "circle-radius": radius,
    "circle-stroke-color": "#fff",
    "circle-stroke-width": 1.5,
  };
  return { type: "circle", filter: ["all", ["==", ["geometry-type"], "Point"], filter], paint };
}

/** Rows are [colour, text], and true for what is drawn as a dot. */
export function legend(rows) {
  return h(
    "ul.legend",
    rows.map(([colour, text, isDot]) => h("li", swatch(colour, isDot), text)),
  );
}

export function swatch(background, isDot) {
  return h(isDot ? "span.swatch.dot" : "span.swatch", { style: { background } });
}

/** A row of a list, which leads somewhere on the map. */
export function item(isChosen, onclick, ...content) {
  return h("button.item", { type: "button", onclick, "aria-pressed": String(isChosen) }, content);
}

/** The picture of an arrow that points along a line. */
export function arrow() {
  const pen = new OffscreenCanvas(24, 24).getContext("2d");
  Object.assign(pen, { lineCap: "round", lineJoin: "round" });
  for (const [strokeStyle, lineWidth] of [
    ["#fff", 7],
    [BLACK, 3],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth }).stroke(new Path2D("M8 5l8 7-8 7"));
  }
  return pen.getImageData(0, 0, 24, 24);
}
