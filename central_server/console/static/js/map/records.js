// A layer's records, coloured by one of their fields.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { awaited } from "../drawing.js";
import { get } from "../http.js";
import { layerWrites } from "../live.js";
import { choice, loaded } from "../widgets.js";
import { number } from "../words.js";
import { BLUE, GREEN, ORANGE, PINK, PURPLE, RED, TEAL, legend, lines, tiles } from "./styles.js";
import { rounded } from "./wording.js";

const RAMP = ["#6a1b9a", "#2f5fc4", "#1aa39a", "#7cc242", "#f2b705"];
const DISTINCT = [BLUE, ORANGE, GREEN, RED, PURPLE, TEAL, PINK, "#a07a2c"];
const OTHER = "#5c6b7a";
const TIMES = ["validFrom", "validTo"];

export function byLayer(scene, layer) {
  const path = `tiles/${scene.path}/layers/${encodeURIComponent(layer)}`;
  const revision = `${scene.metadata.id} ${layerWrites(layer)}`;
  const describe = async (signal) => ({ ...(await get(path, {}, signal)), revision });
  const request = awaited([path, scene.metadata.id], describe, revision);
  if (!request.value) return { panel: loaded(request) };

  const { values } = request.value.vector_layers[0];
  const names = Object.keys(values).filter((name) => !TIMES.includes(name));
  const field = names.includes(scene.field) ? scene.field : names[0];
  const { colour, key } = field === undefined ? plain() : scale(field, values[field]);
  const records = lines(colour, 3.5, { "source-layer": "records" });
  // A record for one direction lies on that direction's right.
  const side = ["match", ["to-string", ["get", "directionTow"]], "true", 1, "false", -1, 0];
  const offset = ["case", ["has", "toSegmentId"], 0, side];
  records.paint["line-offset"] = [
    "interpolate",
    ["linear"],
    ["zoom"],
    11,
    0,
    13,
    ["*", 1.5, offset],
    19,
    ["*", 7, offset],
  ];
  return {
    panel: [
      field !== undefined &&
        choice(
          "Field",
          names.map((name) => [name, name]),
          field,
          (field) => amend({ field }),
        ),
      key,
    ],
    overlays: [
      {
        id: "records",
        source: tiles(path, request.value.revision),
        layers: [records],
        label: (record) => (field === undefined ? layer : `${field}: ${rounded(record[field])}`),
        pick: ({ segmentId }) => ({ segment: segmentId }),
      },
    ],
  };
}

function plain() {
  return { colour: RED, key: legend([[RED, "Has a record"]]) };
}

function scale(field, values) {
  const value = ["get", field];
  if (Array.isArray(values) || values.min === values.max) {
    const texts = Array.isArray(values) ? values.map(String) : [String(values.min)];
    const cases = texts.flatMap((text, at) => [text, DISTINCT[at]]);
    return {
      colour: ["match", ["to-string", value], ...cases, OTHER],
      key: legend([...texts.map((text, at) => [DISTINCT[at], text]), [OTHER, "Other"]]),
    };
  }
  const { min, max } = values;
  const share = ["/", ["-", ["to-number", value], min], max - min];
  const ramp = [
    "interpolate",
    ["linear"],
    share,
    ...RAMP.flatMap((colour, at) => [at / (RAMP.length - 1), colour]),
  ];
  return {
    colour: ["case", ["==", ["typeof", value], "number"], ramp, OTHER],
    key: h(
      "",
      h(".ramp", { style: { background: `linear-gradient(to right, ${RAMP})` } }),
      h(".scale", h("small", number(min, 3)), h("small", number(max, 3))),
    ),
  };
}
