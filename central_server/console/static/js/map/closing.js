// Saving, editing and ending a closure.

import { amend } from "../address.js";
import { ask } from "../dialogs.js";
import { h } from "../dom.js";
import { CLOCK_ERROR, now, post, versionPath } from "../http.js";
import { field, select, timeInput, timeOf } from "../widgets.js";
import { ZONE, counted } from "../words.js";
import { reopening } from "./cutoff.js";
import { announce, editorActions } from "./editing.js";
import { segmentsWith } from "./lookup.js";
import { pointsOf } from "./reading.js";
import { headingOf, modes, nameOf } from "./wording.js";

const TIMES = ["validFrom", "validTo"];
const TEXTS = ["modes", "hours", "note"];
const FOR = [
  ["", "All traffic"],
  ["car,truck,bus", "Motor vehicles"],
  ["truck", "Trucks"],
  ["truck,bus", "Trucks and buses"],
  ["bike", "Bikes"],
  ["pedestrian", "Pedestrians"],
];

/** For the segments that are only supposed to be closed so far. */
export function supposedActions(scene, ids) {
  const segments = segmentsWith(scene, ids).all;
  return editorActions("closures", [
    { text: "Save closure", run: () => save(scene, ids, segments) },
    { ...reopening(scene), obstacle: null },
  ]);
}

export function closureActions(scene, closure) {
  const hasBegun = !(closure.fields.validFrom > now());
  const hasEnded = closure.fields.validTo <= now();
  const ending = hasBegun ? "End now" : "Call off";
  return editorActions("closures", [
    { text: "Edit", run: () => edit(scene, closure) },
    !hasEnded && { text: ending, run: () => end(scene, closure, hasBegun) },
  ]);
}

function save(scene, ids, segments) {
  const streets = [...new Set(segments.map(nameOf))].join(", ");
  ask({
    title: `Close ${counted(ids.length, "segment")}?`,
    content: [
      h("p", streets && `${streets}. `, "Routes on all servers will keep off while it holds."),
      ids.length === 1 && segments.length === 1 && directionField(pointsOf(segments[0].geometry)),
      form({ validFrom: Date.parse(scene.time) || now() }),
    ],
    action: "Save",
    async run(values) {
      const fields = Object.entries(fieldsIn(values)).filter(([, value]) => value !== null);
      const records = ids.map((segmentId) => ({ segmentId, ...Object.fromEntries(fields) }));
      const written = await write(layerPath(scene), records);
      announce(written, `The closure is saved${written.ended ? ", but is already over" : ""}.`);
      amend({ close: null });
    },
  });
}

function edit(scene, closure) {
  const inputs = form(closure.fields, directionOf(closure));
  const before = fieldsIn({ get: (name) => inputs.querySelector(`[name=${name}]`)?.value });
  ask({
    title: `Edit the closure on ${closure.street}`,
    content: inputs,
    action: "Save",
    run(values) {
      const isChanged = ([name, value]) => value !== before[name];
      const changed = Object.entries(fieldsIn(values)).filter(isChanged);
      return change(scene, closure, { fields: Object.fromEntries(changed) }, "changed");
    },
  });
}

/** One that has begun is kept with its end, since the graph's history counts it. */
function end(scene, closure, hasBegun) {
  const action = hasBegun ? "End" : "Call off";
  const validTo = () =>
    new Date(Math.max(now() - CLOCK_ERROR, (closure.fields.validFrom ?? 0) + 1));
  const how = () => (hasBegun ? { fields: { validTo: validTo() } } : { erase: true });
  ask({
    title: `${action} the closure on ${closure.street}?`,
    content: h("p", "Other closures of the same road stay as they are."),
    action,
    isDangerous: true,
    run: () => change(scene, closure, how(), hasBegun ? "ended" : "called off"),
  });
}

async function change(scene, { records }, how, participle) {
  const ids = records.map((record) => record.graphiumRecord);
  const written = await write(`${layerPath(scene)}/edit`, { ids, ...how });
  announce(written, `The closure is ${participle}.`);
  amend({ item: null });
}

function layerPath({ graph, version }) {
  return `layers/${versionPath(graph, version)}/closures`;
}

/** A refusal names the API's fields, which have other names in the form. */
async function write(path, body) {
  try {
    return await post(path, {}, body);
  } catch (error) {
    error.message = error.message
      .replace(/.*validTo .* later than validFrom .*/, "“Until” must be later than “From”")
      .replace(/^(the )?record [^:]*: /, "")
      .replace(/ \(to keep a remark.*\)/, ". A remark belongs in “Note”");
    throw error;
  }
}

/** The field for a closure of one stretch, whose line runs in the direction that is closed. */
function directionOf({ records: [record, ...more] }) {
  const points = pointsOf(record.graphiumGeometry);
  if (more.length || "toSegmentId" in record || points.length < 2) return null;
  const { directionTow } = record;
  return directionField(directionTow === false ? points.toReversed() : points, directionTow);
}

function directionField(points, directionTow) {
  const options = [
    ["", "Both directions"],
    ["true", headingOf(points)],
    ["false", headingOf(points.toReversed())],
  ];
  return field("Direction", select(options, String(directionTow ?? ""), { name: "direction" }));
}

function form(fields, direction) {
  const chosen = String(fields.modes ?? "");
  const isUsual = FOR.some(([value]) => value === chosen);
  const options = isUsual ? FOR : [...FOR, [chosen, modes(fields.modes)]];
  const time = (label, name) => field(label, timeInput(fields[name], { name }));
  const text = (name) => h("input", { name, value: fields[name] ?? "", autocomplete: "off" });
  return h(
    ".fields",
    direction,
    h(".period", time("From", "validFrom"), time("Until", "validTo")),
    h("small", `Your time zone is ${ZONE}. Without an end, it holds until someone ends it.`),
    field("For", select(options, chosen, { name: "modes" })),
    field(
      "Hours",
      text("hours"),
      "Local at the road, such as Mo-Fr 22:00-06:00. Empty is all day.",
    ),
    field("Note", text("note")),
  );
}

/** What is empty is null. */
function fieldsIn(values) {
  return Object.fromEntries([
    ...TIMES.map((name) => [name, timeOf(values.get(name))]),
    ...TEXTS.map((name) => [name, values.get(name).trim() || null]),
    ["directionTow", JSON.parse(values.get("direction") || "null")],
  ]);
}
