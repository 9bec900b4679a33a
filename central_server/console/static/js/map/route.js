// The route between two places, for a vehicle and a time.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { actions, choice, field, figures, loaded, notice } from "../widgets.js";
import { distance, duration, sentence } from "../words.js";
import { KEY, cutOff, freshness, reopening, timeField } from "./cutoff.js";
import { paged } from "./lists.js";
import { pointOf, pointsOf, shapeOf, textOf } from "./reading.js";
import { modeChoice } from "./roads.js";
import { placeField } from "./search.js";
import { BLUE, GREEN, RED, dashes, dots, feature, features, few, legend, lines } from "./styles.js";
import { SLOW_AT_FIRST, nameOf } from "./wording.js";

const FAR_METRES = 50;
const CRITERIA = [
  ["min_duration", "Fastest"],
  ["length", "Shortest"],
  ["current_duration", "Fastest in traffic"],
];
const MEASURES = {
  height: "Height in m",
  width: "Width in m",
  length: "Length in m",
  weight: "Weight in t",
  axleload: "Axle load in t",
};
const LOADS = [
  ["", "Ordinary"],
  ["true", "Dangerous"],
];
const NO_ENDS = { from: null, fromName: null, to: null, toName: null };

/** Whether the next route is to be brought into view, since its end was typed. */
let isAwaited = false;

export function routeTab(scene) {
  const { canvas, from, fromName, to, toName, mode = "car", criteria = "min_duration" } = scene;
  const ends = [pointOf(from), pointOf(to)];
  const request = ends.every(Boolean) && search(scene, ends, mode, criteria);
  const route = request && request.value?.route;
  const closures = cutOff(scene);
  const zoom = () => canvas.visit([...ends, ...pointsOf(route.geometry)]);
  if (isAwaited && request && !request.isRunning) {
    isAwaited = false;
    if (route?.geometry) queueMicrotask(zoom);
  }

  const end = (name) =>
    placeField(scene, sentence(name), scene[`${name}Name`] ?? scene[name], (place) => {
      const { point, street } = place ?? {};
      amend({ [name]: point && textOf(point), [`${name}Name`]: street && nameOf(street) });
      const both = name === "from" ? [point, ends[1]] : [ends[0], point];
      isAwaited = both.every(Boolean);
      if (place) canvas.visit(both.filter(Boolean));
    });
  const hint = `Click the map, or type a street, to set the ${ends[0] ? "destination" : "start"}.`;
  const reversed = { from: to, fromName: toName, to: from, toName: fromName };
  return {
    panel: [
      end("from"),
      end("to"),
      h(
        ".result",
        { role: "status", "data-result": request && (request.error?.message ?? route?.length) },
        request ? loaded(request, result, "Searching…", SLOW_AT_FIRST) : h("p.muted", hint),
      ),
      (from || to) &&
        actions([
          route?.geometry && { text: "Zoom to it", run: zoom, isLocal: true },
          { text: "Reverse", run: () => amend(reversed), isLocal: true },
          { text: "Clear", run: () => amend(NO_ENDS), isLocal: true },
        ]),
      h(
        ".pair",
        modeChoice(mode),
        choice("Choose the", CRITERIA, criteria, (criteria) => amend({ criteria })),
      ),
      timeField(scene, "Departure"),
      vehicle(scene, route?.vehicle),
      closures.request.error && loaded(closures.request),
      closures.request.value?.features.length > 0 && legend(KEY),
      scene.close && actions([reopening(scene)]),
      route?.steps && paged(scene, route.steps.map(step)),
    ],
    overlays: [
      closures.overlay,
      route?.geometry && {
        id: "route",
        source: features(route, () => [shapeOf(route.geometry)]),
        layers: [lines("#fff", 7), lines(BLUE, 4.5)],
      },
      markers(ends, route?.waypoints),
    ],
    extent: request ? () => ends : undefined,
    ends: request ? ends : [],
    onPoint(point) {
      const name = ends[0] ? "to" : "from";
      amend({ [name]: textOf(point), [`${name}Name`]: null });
    },
  };
}

function search(scene, ends, mode, criteria) {
  const { path, metadata, time, close, hazmat } = scene;
  const measures = Object.fromEntries(Object.keys(MEASURES).map((name) => [name, scene[name]]));
  const query = { coords: ends.join(";"), mode, criteria, time, close, hazmat, ...measures };
  const layers = criteria === "current_duration" ? ["closures", "speeds"] : ["closures"];
  const news = freshness(scene, ...layers);
  return fetched(`routing/${path}/route`, { ...query, steps: true }, metadata.id, news);
}

/** `usual` is what the last route assumed. */
function vehicle(scene, usual) {
  const measure = ([name, label]) => {
    const onchange = (event) => amend({ [name]: event.target.value.trim() });
    const hints = { placeholder: usual?.[name], inputmode: "decimal", autocomplete: "off" };
    return field(label, h("input", { value: scene[name] ?? "", onchange, ...hints }));
  };
  const isGiven = [...Object.keys(MEASURES), "hazmat"].some((name) => scene[name]);
  return h(
    "details",
    { open: isGiven },
    h("summary", isGiven ? "Vehicle: your own" : "Vehicle"),
    h(
      ".measures",
      Object.entries(MEASURES).map(measure),
      choice("Load", LOADS, scene.hazmat ?? "", (hazmat) => amend({ hazmat })),
    ),
  );
}

function result({ route: { geometry, length, duration: seconds, waypoints, lastResort } }) {
  const moved = (waypoint, at) =>
    waypoint.distance > FAR_METRES &&
    notice(
      "warn",
      `The ${at ? "destination" : "start"} was moved by ${distance(waypoint.distance)}.`,
      "That is the nearest road that this vehicle can use.",
    );
  return [
    geometry
      ? figures([
          ["Length", distance(length)],
          ["Duration", duration(seconds)],
        ])
      : notice("warn", "There is no route between these points for this vehicle at this time."),
    waypoints?.map(moved),
    lastResort && notice("warn", "It passes through local or private roads, for lack of others."),
  ];
}

function step({ instruction, length, lon, lat }) {
  return { text: instruction, note: length > 0 && distance(length), points: [[lon, lat]] };
}

/** Each end, with a line to where it meets the road. */
function markers(ends, waypoints) {
  const dot = (point, at) => point && feature("Point", point, { at });
  const way = ({ lon, lat }, at) => feature("LineString", [ends[at], [lon, lat]], { at });
  const colour = ["match", ["get", "at"], 0, GREEN, RED];
  return {
    id: "ends",
    source: few([...ends.map(dot), ...(waypoints ?? []).map(way)]),
    layers: [dashes(colour, 1.5), dots(colour, 7)],
  };
}
