// Points, lines and segments, from the forms in which they arrive.

import { feature } from "./styles.js";

const NEAR_DEGREES = 0.05;

/** Those of a point or a line in WKT. */
export function pointsOf(wkt) {
  return wkt.match(/[^(),]*\d[^(),]*/g).map((pair) => pair.trim().split(" ", 2).map(Number));
}

/** Those of any geometry in GeoJSON. */
export function pointsIn({ type, coordinates }) {
  if (type === "Point") return [coordinates];
  return type === "MultiLineString" ? coordinates.flat() : coordinates;
}

/** Of a box, which may cross the antimeridian. */
export function cornersOf([west, south, east, north]) {
  return [
    [west, south],
    [east < west ? east + 360 : east, north],
  ];
}

/** Why none of some points is on or near a graph with these bounds, if none is. */
export function whyOutside(bounds, points) {
  if (!bounds) return null;
  const [[west, south], [east, north]] = cornersOf(bounds);
  const isBetween = (low, value, high) => low - NEAR_DEGREES < value && value < high + NEAR_DEGREES;
  const isNear = ([lon, lat]) =>
    isBetween(south, lat, north) && [lon, lon + 360].some((each) => isBetween(west, each, east));
  if (points.some(isNear)) return null;
  const isSwapped = points.some(([lon, lat]) => isNear([lat, lon]));
  return `lies outside this graph.${isSwapped ? " Its longitude and latitude seem swapped." : ""}`;
}

/** A feature of a point or a line in WKT. */
export function shapeOf(wkt, properties) {
  const points = pointsOf(wkt);
  if (points.length === 1) return feature("Point", points[0], properties);
  return feature("LineString", points, properties);
}

/** "lon,lat", or else null. */
export function pointOf(text) {
  const [, lon, lat] = text?.match(/^\s*(-?[\d.]+)\s*,\s*(-?[\d.]+)\s*$/)?.map(Number) ?? [];
  return Math.abs(lon) <= 180 && Math.abs(lat) <= 90 ? [lon, lat] : null;
}

export function textOf(point) {
  return point.map((degrees) => Number(degrees.toFixed(6))).join(",");
}

/** A Graphium document, whose list is named after the graph's type. */
export function segmentsOf(document) {
  return Object.values(document ?? {}).find(Array.isArray) ?? [];
}
