// The segments themselves, coloured by class, by access, or by a layer.

import { amend } from "../address.js";
import { fetched } from "../drawing.js";
import { layerWrites } from "../live.js";
import { choice } from "../widgets.js";
import { sentence } from "../words.js";
import { byLayer } from "./records.js";
import { BLUE, GREEN, GREY, RED, arrows, legend, lines, tiles } from "./styles.js";
import { nameOf } from "./wording.js";

const MODES = ["car", "truck", "bus", "bike", "pedestrian"];

// A name, a colour, a width, its street types, and the values of frc that count for other types.
const CLASSES = [
  ["Motorway and trunk", "#d43a54", 3.4, "motorway motorway_link trunk trunk_link", [0, 1]],
  ["Primary", "#ee7d22", 2.9, "primary primary_link", [2]],
  ["Secondary", "#dfae12", 2.4, "secondary secondary_link", [3]],
  ["Tertiary", "#2a9d8f", 2, "tertiary tertiary_link", [4]],
  ["Local street", "#5c7290", 1.4, "unclassified residential living_street", [5, 6, 7]],
  ["Service road", "#97a5b6", 1, "service", [8]],
  ["Track", "#b39773", 0.9, "track", [11]],
  ["Path and steps", "#8bb383", 0.8, "path footway cycleway pedestrian steps", [10, 45, 47, 102]],
  ["Ferry", "#4aa3df", 1.4, "ferry", [31]],
];
const OTHER = "#b48ec9";
const WIDTH = classValue(2, 1);
const SEGMENTS = { "source-layer": "segments" };

export function roadsTab(scene) {
  const colour = scene.colour ?? "class";
  const layers = fetched(`layers/${scene.path}`, {}, scene.metadata.id, layerWrites()).value ?? [];
  const options = [
    ["class", "Class"],
    ...MODES.map((mode) => [
      `access:${mode}`,
      `Access by ${mode}`.replace("by pedestrian", "on foot"),
    ]),
    ...layers.map(({ name }) => [`layer:${name}`, `Layer ${name}`]),
  ];
  const [kind, name] = colour.split(":");
  const chosen =
    kind === "layer"
      ? byLayer(scene, name)
      : kind === "access"
        ? byAccess(name ?? "car")
        : byClass();
  const chooser = choice("Colour by", options, colour, (colour) => amend({ colour, field: null }));
  return { ...chosen, panel: [chooser, chosen.panel] };
}

export function modeChoice(mode) {
  const options = MODES.map((each) => [each, sentence(each)]);
  return choice("Mode", options, mode, (mode) => amend({ mode, item: null }));
}

/** Without layers of a tab's own, the roads are a quiet background. */
export function roadsOverlay(
  { path, metadata },
  layers = [lines(GREY, WIDTH, { ...SEGMENTS, opacity: 0.65 })],
) {
  return {
    id: "roads",
    source: tiles(`tiles/${path}`, metadata.id),
    layers,
    label: nameOf,
    pick: ({ id }) => ({ segment: id }),
  };
}

/** The street type comes first, since other converters number the classes differently. */
function classValue(column, otherwise) {
  const byType = CLASSES.flatMap((row) => [row[3].split(" "), row[column]]);
  const byFrc = CLASSES.flatMap((row) => [row[4], row[column]]);
  return [
    "match",
    ["get", "streetType"],
    ...byType,
    ["match", ["get", "frc"], ...byFrc, otherwise],
  ];
}

function byClass() {
  return {
    roads: [lines(classValue(1, OTHER), WIDTH, SEGMENTS)],
    panel: legend([...CLASSES.map(([name, colour]) => [colour, name]), [OTHER, "Other"]]),
  };
}

function byAccess(mode) {
  const ways = ["get", mode];
  const oneWays = arrows(["match", ways, "bkw", 180, 0], {
    ...SEGMENTS,
    filter: ["in", ways, ["literal", ["tow", "bkw"]]],
  });
  const closed = `${RED}66`;
  return {
    roads: [lines(["match", ways, "both", GREEN, "no", closed, BLUE], WIDTH, SEGMENTS), oneWays],
    panel: legend([
      [GREEN, "Open both ways"],
      [BLUE, "One way"],
      [closed, "Closed"],
    ]),
  };
}
