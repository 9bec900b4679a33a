// An answer on a map: its lines and points, and the segments that it names by their ids.

import { link, pin } from "../address.js";
import { h, patch } from "../dom.js";
import { awaited } from "../drawing.js";
import { Canvas } from "../map/canvas.js";
import { namesOverlay } from "../map/names.js";
import { pointsIn } from "../map/reading.js";
import { roadsOverlay } from "../map/roads.js";
import { credit } from "../map/screen.js";
import { BLUE, dots, feature, features, lines } from "../map/styles.js";
import { loaded, notice } from "../widgets.js";
import { counted, number, sentence } from "../words.js";
import { askGraphql, isObject } from "./asking.js";

const MAX_FETCHED = 10_000;
const LINES = "query ($ids: [ID!]!) { segments(ids: $ids) { id name geometry } }";
const NOT_SEGMENTS = ["node", "startNode", "endNode", "data"];

const over = h(".over");
let canvas, ground, openSegment;

export function mapView(run, scene) {
  const request = awaited(["shapes", scene.path, run.ms], (signal) =>
    shapesOf(run.value.data, scene.path, signal),
  );
  if (!request.value) return { content: loaded(request) };
  const { shapes, isCut } = request.value;
  if (!shapes.length) {
    const hint = "Ask for the id or geometry of segments, or the lon and lat of nodes.";
    return { content: h("p.muted", `Nothing in this answer has a place. ${hint}`) };
  }
  const source = features(shapes, () => shapes);
  const cut = isCut ? ` Past ${number(MAX_FETCHED)} segments, ask for their geometry.` : "";
  return {
    content: draw(source, scene),
    remark: `${counted(shapes.length, "place")} on the map.${cut}`,
    file: () => ["geojson", JSON.stringify(source.data)],
  };
}

function draw(source, scene) {
  const { graph, version, metadata } = scene;
  openSegment = (segment) => (location.hash = link({ screen: "map", graph, version, segment }));
  canvas ??= new Canvas((found) => found?.properties.id && openSegment(found.properties.id));
  ground ??= h(".ground", canvas.element, over, canvas.tooltip);
  const roads = roadsOverlay(scene);
  const label = ({ name }) => name ?? "In the answer";
  const found = { id: "answer", source, layers: [lines(BLUE, 4), dots(BLUE, 5)], label };
  canvas.show([roads, found, namesOverlay(roads)]);
  patch(over, canvas.error && notice("bad", sentence(canvas.error)), credit(metadata));
  pin({ at: null }); // the answer is not in the address, and so neither is the place on its map
  queueMicrotask(() => canvas.look(null, source, boundsOf(source.data.features)));
  return ground;
}

async function shapesOf(data, path, signal) {
  const objects = [...objectsIn(data, "")];
  const segments = objects.filter(([key]) => !NOT_SEGMENTS.includes(key)).map(([, each]) => each);
  const given = segments.filter((each) => Array.isArray(each.geometry?.[0]));
  const known = new Set(given.map((each) => each.id));
  const ids = new Set(segments.filter((each) => !hasPoint(each)).map((each) => each.id));
  const lacking = [...ids].filter((id) => /^-?\d+$/.test(id) && !known.has(id));
  const variables = { ids: lacking.slice(0, MAX_FETCHED) };
  const more = lacking.length && (await askGraphql(path, LINES, variables, signal)).data.segments;
  const line = ({ id, name, geometry }) => feature("LineString", geometry, { id, name });
  const point = ({ lon, lat }) => feature("Point", [lon, lat]);
  const all = [
    ...given.concat(more || []).map(line),
    ...objects.map(([, each]) => each).filter(hasPoint).map(point),
  ];
  const identity = ({ properties, geometry }) => properties.id ?? String(geometry.coordinates);
  const distinct = new Map(all.map((each) => [identity(each), each]));
  return { shapes: [...distinct.values()], isCut: lacking.length > MAX_FETCHED };
}

/** Yield each with the key that it stands under. What lies within a record's data is the user's. */
function* objectsIn(value, key) {
  if (Array.isArray(value)) {
    for (const each of value) yield* objectsIn(each, key);
  } else if (isObject(value)) {
    yield [key, value];
    if (key === "data") return;
    for (const [name, each] of Object.entries(value)) yield* objectsIn(each, name);
  }
}

function hasPoint({ lon, lat }) {
  return [lon, lat].every(Number.isFinite) && Math.abs(lon) <= 180 && Math.abs(lat) <= 90;
}

function boundsOf(shapes) {
  const widened = ([west, south, east, north], [lon, lat]) => [
    Math.min(west, lon),
    Math.min(south, lat),
    Math.max(east, lon),
    Math.max(north, lat),
  ];
  return shapes.flatMap((each) => pointsIn(each.geometry)).reduce(widened, [180, 90, -180, -90]);
}
