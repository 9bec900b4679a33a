// The segment that was picked: its fields, turns and records.

import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { layerWrites } from "../live.js";
import { facts, loaded } from "../widgets.js";
import { distance, sentence } from "../words.js";
import { segmentsOf, shapeOf } from "./reading.js";
import { HALO, arrows, few, lines } from "./styles.js";
import { turnsOf } from "./turns.js";
import { fieldValue, kindOf, modes, nameOf, recordFacts } from "./wording.js";

/** Return {title, content, overlay}, or null. `on` names another version than the map's. */
export function pickedSegment(scene) {
  const { segment: id, source, versions, on: version = scene.version } = scene;
  if (!id) return null;
  const path = `segments/${versionPath(source, version)}`;
  const revision = versions.find((each) => each.version === version).id;
  const request = fetched(path, { ids: id }, revision, layerWrites());
  const [segment] = segmentsOf(request.value);
  if (!segment) {
    const missing = () => h("p.muted", `Version ${version} has no such segment.`);
    return { title: `Segment ${id}`, content: loaded(request, missing) };
  }
  const records = (xInfo) => recordsOf(xInfo, segment);
  const { allowed, banned } = turnsOf(scene, version, segment, records);
  return {
    title: nameOf(segment),
    content: [
      section(version !== scene.version && `On version ${version}`, fields(segment)),
      section("Records", records(segment.xInfo)),
      section("Banned turns", banned),
      section("Turns", allowed),
      section("Tags", segment.tags && facts(Object.entries(segment.tags))),
      ...(segment.nodeTags ?? []).map(({ nodeIndex, tags }) =>
        section(`Tags of point ${nodeIndex + 1}`, facts(Object.entries(tags))),
      ),
    ],
    overlay: {
      id: "picked",
      source: few([shapeOf(segment.geometry)]),
      layers: [lines(HALO, 9, { opacity: 0.45 }), arrows(0, { minzoom: 0 })],
    },
  };
}

function section(title, content) {
  return content && content.length !== 0 && h("section", title && h("h3", title), content);
}

function fields(segment) {
  const open = ["Tow", "Bkw"].filter((way) => segment[`access${way}`]?.length);
  const both = (name, lacking) => {
    const ways = open.filter((way) => segment[name + way] > 0 || segment[name + way] === 0);
    const texts = ways.map((way) =>
      segment[name + way] > 0 ? fieldValue(name, segment[name + way]) : lacking,
    );
    if (new Set(texts).size < 2) return texts[0] ?? lacking;
    return texts.map((text, at) => `${text ?? "none"} ${at ? "against" : "along"}`).join(", ");
  };
  const [along, against] = [modes(segment.accessTow), modes(segment.accessBkw)];
  return facts([
    ["Class", sentence(kindOf(segment))],
    ["Form", segment.formOfWay !== "NOT_APPLICABLE" && fieldValue("formOfWay", segment.formOfWay)],
    ["Length", distance(segment.length)],
    ...(along === against
      ? [["Open to", along]]
      : [
          ["Open along", along],
          ["Open against", against],
        ]),
    ["Speed limit", speedLimit(segment, both("maxSpeed", "none tagged"))],
    ["Usual speed", both("calcSpeed")],
    ["Lanes", both("lanes")],
    ["Setting", ["bridge", "tunnel", "urban"].filter((flag) => segment[flag]).join(", ")],
    ["Segment", String(segment.id)],
    ["Way", String(segment.wayId)],
    ["Nodes", `${segment.startNodeId} to ${segment.endNodeId}`],
  ]);
}

/** A tag such as maxspeed=none or maxspeed=signals gives no number. */
function speedLimit({ tags }, text) {
  return text === "none tagged" && tags?.maxspeed ? `tagged as ${tags.maxspeed}` : text;
}

function recordsOf(xInfo, segment) {
  return Object.entries(xInfo ?? {}).flatMap(([layer, some]) =>
    [some]
      .flat()
      .map((record) => h(".record", h("strong", layer), recordFacts(layer, record, segment))),
  );
}
