// Giving an orphan a place again, or dropping it.

import { amend } from "../address.js";
import { ask, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { get, post, send } from "../http.js";
import { button, field, notice, select } from "../widgets.js";
import { distance } from "../words.js";
import { announce, editorActions, obstacleTo } from "./editing.js";
import { bearingOf, lengthOf, shareNearest } from "./geometry.js";
import { NOTHING_PICKED } from "./lists.js";
import { pointsOf, segmentsOf } from "./reading.js";
import { placeField } from "./search.js";
import { headingOf, nameOf } from "./wording.js";

const TELLS_A_DIRECTION = ["directionTow", "heading", "direction", "from_node_id"];
const KEEPS_ITS_FIELDS = "It keeps its fields, and lies there on every version that has the road.";
const LEAVES_ITS_ROAD =
  "It leaves its old road on every version, and does not return to it after a rollback.";

/** An editor's address may have been sent to someone who cannot edit. */
export function isPlacing(scene, orphan) {
  return Boolean(scene.placing) && !obstacleTo(orphan.layer);
}

export function orphanActions(scene, orphan) {
  if (isPlacing(scene, orphan)) {
    const cancel = button("Cancel", () => amend({ placing: null }));
    const go = (place) => place && scene.canvas.visit(place.extent);
    const finder = placeField(scene, "Go to", "", go);
    return notice("busy", "Click the road on which it belongs.", finder, cancel);
  }
  const candidate = ({ street, distance: metres }, at) => {
    const name = street ?? "an unnamed road";
    const run = () => confirm(orphan, name, null, () => ({ candidate: at + 1 }));
    return { text: `Place on ${name}${metres == null ? "" : `, ${distance(metres)} away`}`, run };
  };
  const start = () => (amend({ placing: true }), scene.canvas.focus());
  return editorActions(orphan.layer, [
    { text: "Place on the map", run: start },
    ...orphan.candidates.map(candidate),
    { text: "Drop", run: () => drop(orphan) },
  ]);
}

export async function placeOnRoad({ path }, orphan, id, point) {
  const segments = async (ids) => segmentsOf(await get(`segments/${path}`, { ids, layers: false }));
  try {
    const [segment] = await segments(id);
    const onward = (segment.connection ?? []).map((turn) => turn.toSegmentId);
    if (orphan.record.toSegmentId == null) onStretch(orphan, segment, point);
    else if (onward.length) onTurn(orphan, segment, await segments(onward));
    else toast("warn", "The orphan is on a turn, and no turn leads out of this road.");
  } catch (error) {
    toast("bad", error.message);
  }
}

function onStretch(orphan, segment, point) {
  const line = pointsOf(segment.geometry);
  const old = orphan.shapes.map(pointsOf);
  const metres = old.reduce((sum, points) => sum + lengthOf(points), 0);
  const share = Math.min(metres / segment.length, 1);
  const startShare = Math.min(Math.max(shareNearest(line, point) - share / 2, 0), 1 - share);
  const { startShare: from = 0, endShare: to = 1, segmentId } = orphan.record;
  const wasWhole = !old.length || (segmentId != null && to - from === 1);
  const extents = [
    ["whole", `The whole segment, ${distance(segment.length)}`],
    ["part", metres ? `${distance(metres)} around the click, as before` : "The point of the click"],
  ].slice(0, share < 1 ? 2 : 1);
  const content = [
    field("Extent", select(extents, wasWhole ? "whole" : "part", { name: "extent" })),
    TELLS_A_DIRECTION.some((name) => orphan.record[name] != null) && directions(orphan, line, old),
  ];
  confirm(orphan, nameOf(segment), content, (values) => {
    const part = { startShare, endShare: Math.min(startShare + share, 1) };
    const directionTow = JSON.parse(values.get("direction"));
    const extent = values.get("extent") === "part" && part;
    return { stretches: [{ segmentId: segment.id, directionTow, ...extent }] };
  });
}

/** The one that is nearer to the orphan's old direction is offered first. */
function directions({ record }, line, [old = []]) {
  const was = old.length > 1 ? bearingOf(old) : Number(record.heading);
  const isAgainst = Math.cos(((bearingOf(line) - was) * Math.PI) / 180) < 0;
  const options = [
    ["true", headingOf(line)],
    ["false", headingOf(line.toReversed())],
    ["null", "Both directions"],
  ];
  return field("Direction", select(options, String(!isAgainst), { name: "direction" }));
}

function onTurn(orphan, segment, onward) {
  const text = (next) =>
    next.id === segment.id ? "U-turn" : `${nameOf(next)}, ${distance(next.length)}`;
  const options = onward.map((next) => [String(next.id), text(next)]);
  const content = field("Turning into", select(options, null, { name: "to" }));
  confirm(orphan, nameOf(segment), content, (values) => ({
    stretches: [{ segmentId: segment.id, toSegmentId: values.get("to") }],
  }));
}

/** `placeOf` makes the request's body of the form's values. */
function confirm({ path, record }, street, content, placeOf) {
  ask({
    title: `Place the orphan on ${street}?`,
    content: [
      h("p", KEEPS_ITS_FIELDS),
      record.segmentId != null && notice("warn", LEAVES_ITS_ROAD),
      content,
    ],
    action: "Place",
    async run(values) {
      announce(await post(path, {}, placeOf(values)), `The record is on ${street} now.`);
      amend(NOTHING_PICKED);
    },
  });
}

function drop({ path, layer }) {
  ask({
    title: `Drop this orphan of ${layer}?`,
    content: h("p", "It is erased on every version, and does not return after a rollback."),
    action: "Drop",
    isDangerous: true,
    async run() {
      announce(await send("DELETE", path), "The orphan is dropped.");
      amend(NOTHING_PICKED);
    },
  });
}
