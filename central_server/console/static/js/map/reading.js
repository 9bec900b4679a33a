// Points, lines and segments, from the forms in which they arrive.

import { feature } from "./styles.js";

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
