// The segment that was picked: its fields, turns and records.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { facts, loaded } from "../widgets.js";
import { distance, moment, sentence, shown } from "../words.js";
import { pointsOf, segmentsOf } from "./reading.js";
import { arrows, feature, features, item, lines } from "./styles.js";

const HALO = "#f02fc2";
const MODES = { PRIVATE_CAR: "car", PUBLIC_BUS: "bus", PEDESTRIAN: "foot" };

/** Return {title, content, overlay}, or null. `on` names another version than the map's. */
export function pickedSegment({ segment: id, on, source, version, metadata }) {
  if (!id) return null;
  const path = `segments/${versionPath(source, on ?? version)}`;
  const request = fetched(path, { ids: id }, metadata.id);
  const [segment] = segmentsOf(request.value);
  if (!segment) {
    const missing = () => h("p.muted", `Version ${on ?? version} has no such segment.`);
    return { title: `Segment ${id}`, content: loaded(request, missing) };
  }
  const ids = (segment.connection ?? []).map((turn) => turn.toSegmentId);
  const next = ids.length
    ? segmentsOf(fetched(path, { ids, layers: false }, metadata.id).value)
    : [];
  const line = features(segment, () => [feature("LineString", pointsOf(segment.geometry))]);
  return {
    title: titleOf(segment),
    content: [
      section(on ? `On version ${on}` : null, fields(segment)),
      section("Records", records(segment.xInfo)),
      section("Turns", turns(segment, next)),
      section("Forbidden paths", segment.forbiddenPaths?.map(forbidden)),
      section("Turn restrictions", segment.turnRestrictions?.map(forbidden)),
      section("Tags", segment.tags && facts(Object.entries(segment.tags))),
      ...(segment.nodeTags ?? []).map(({ nodeIndex, tags }) =>
        section(`Tags of point ${nodeIndex}`, facts(Object.entries(tags))),
      ),
    ],
    overlay: {
      id: "picked",
      source: line,
      layers: [lines(HALO, 9, { opacity: 0.45 }), arrows(0, { minzoom: 0 })],
    },
  };
}

export function modes(names) {
  const word = (name) => MODES[name] ?? name.toLowerCase().replaceAll("_", " ");
  return names?.length ? names.map(word).join(", ") : "nobody";
}

export function recordFacts(record) {
  const text = (name, value) =>
    /^valid(From|To)$/.test(name) && typeof value === "number" ? moment(value) : shown(value);
  return facts(Object.entries(record).map(([name, value]) => [name, text(name, value)]));
}

function titleOf({ name, streetType }) {
  return name || sentence(streetType?.replaceAll("_", " ") ?? "segment");
}

function section(title, content) {
  return content && content.length !== 0 && h("section", title && h("h3", title), content);
}

function fields(segment) {
  const both = (name, unit = "") => {
    const [along, against] = ["Tow", "Bkw"].map((way) =>
      segment[name + way] > 0 ? segment[name + way] + unit : null,
    );
    if (along === against) return along;
    return [along && `${along} along`, against && `${against} against`].filter(Boolean).join(", ");
  };
  const [along, against] = [modes(segment.accessTow), modes(segment.accessBkw)];
  return facts([
    ["Segment", String(segment.id)],
    ["Way", String(segment.wayId)],
    ["Class", `${segment.streetType ?? "unknown"} (frc ${segment.frc})`],
    ["Form", modes([segment.formOfWay]).replace(/^part of (an? )?/, "")],
    ["Length", distance(segment.length)],
    ...(along === against
      ? [["Open to", along]]
      : [
          ["Open along", along],
          ["Open against", against],
        ]),
    ["Speed limit", both("maxSpeed", " km/h")],
    ["Usual speed", both("calcSpeed", " km/h")],
    ["Lanes", both("lanes")],
    ["Setting", ["bridge", "tunnel", "urban"].filter((flag) => segment[flag]).join(", ")],
    ["Nodes", `${segment.startNodeId} to ${segment.endNodeId}`],
  ]);
}

function records(xInfo) {
  return Object.entries(xInfo ?? {}).flatMap(([layer, some]) =>
    [some].flat().map((record) => h(".record", h("strong", layer), recordFacts(record))),
  );
}

function turns({ connection = [], endNodeId }, next) {
  return connection.map(({ toSegmentId, nodeId, access, xInfo }) => {
    const target = next.find((each) => each.id === toSegmentId);
    const where = nodeId === endNodeId ? "At its end" : "At its start";
    const text = h(
      "span",
      target ? titleOf(target) : String(toSegmentId),
      h("br"),
      h("small", `${where}: ${modes(access)}`),
    );
    return [item(false, () => amend({ segment: toSegmentId, item: null }), text), records(xInfo)];
  });
}

function forbidden({ toSegmentIds, access, conditional }) {
  const when = conditional ? `, ${conditional}` : "";
  return h("p", toSegmentIds.join(" → "), h("small", ` for ${modes(access)}${when}`));
}
