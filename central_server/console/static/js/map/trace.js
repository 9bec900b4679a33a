// A file of GPS traces, and the roads that one of them follows. Nothing of it is stored.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { awaited } from "../drawing.js";
import { post } from "../http.js";
import { choice, field, figures, loaded, notice } from "../widgets.js";
import { distance, number } from "../words.js";
import { NOTHING_PICKED, entries, paged } from "./lists.js";
import { segmentsWith } from "./lookup.js";
import { pointsOf, shapeOf, whyOutside } from "./reading.js";
import { modeChoice } from "./roads.js";
import { BLUE, GREY, ORANGE, RED, dots, feature, features, legend, lines } from "./styles.js";
import { SLOW_AT_FIRST, nameOf } from "./wording.js";

const KEY = [
  [BLUE, "The roads that it follows"],
  [ORANGE, "A matched point", true],
  [RED, "A point without a road", true],
];

/** {file, number, chosen, visited}, of which the last two are positions among its traces. */
let opened = { number: 0 };

/** Let a file be dropped on an element. */
export function acceptTraces(element) {
  const hasFile = (event) => event.dataTransfer.types.includes("Files");
  element.addEventListener("dragover", (event) => hasFile(event) && event.preventDefault());
  element.addEventListener("drop", (event) => {
    if (!hasFile(event)) return;
    event.preventDefault();
    open(event.dataTransfer.files[0]);
  });
  return element;
}

export function traceTab(scene) {
  const { path, metadata, canvas, mode = "car" } = scene;
  const { file, number, chosen } = opened;
  const input = h("input", { type: "file", onchange: (event) => open(event.target.files[0]) });
  const hint = "GPX, CSV or Parquet. You can also drop it on the map. It is not stored.";
  const panel = [field("File of traces", input, hint), modeChoice(mode)];
  if (!file) return { panel };

  const read = (signal) => post("matching/traces", { name: file.name }, file, signal);
  const reading = awaited(["traces", number], read);
  if (!reading.value) return { panel: [panel, result(reading, loaded(reading, null, "Reading…"))] };

  const { name, trace } = reading.value[chosen];
  const outside = whyOutside(scene.bounds, trace.points);
  if (opened.visited !== chosen && !outside) queueMicrotask(() => canvas.visit(trace.points));
  opened.visited = chosen;
  const match = (signal) => post(`matching/${path}/match`, { mode }, trace, signal);
  const request = awaited(["match", number, chosen, path, metadata.id, mode], match);
  const matchings = request.value?.matchings;
  const names = reading.value.map(({ name }, at) => [String(at), name]);
  const choose = (at) => ((opened.chosen = Number(at)), amend({ page: null }));
  const passages = (matchings ?? []).flatMap((each) => each.passages);
  return {
    panel: [
      panel,
      names.length > 1 ? choice("Trace", names, String(chosen), choose) : h("h3", name),
      result(
        request,
        loaded(request, () => totals(trace, matchings, outside), "Matching…", SLOW_AT_FIRST),
      ),
      legend(KEY),
      paged(scene, passages, (some) => streets(scene, some)),
    ],
    overlays: [drawing(trace, matchings)],
  };
}

function open(file) {
  if (!file) return;
  opened = { file, number: opened.number + 1, chosen: 0 };
  amend({ ...NOTHING_PICKED, tab: "trace", page: null });
}

function result({ isRunning }, content) {
  return h(".result", { role: "status", "data-result": !isRunning && opened.number }, content);
}

function totals({ points }, matchings, outside) {
  const miss = outside ?? "follows no road for this mode.";
  if (!matchings.length) return notice("warn", `The trace ${miss}`);
  const sum = (of) => matchings.reduce((total, each) => total + of(each), 0);
  const metres = sum((each) => each.length);
  const confidence = sum((each) => each.confidence * each.length) / (metres || 1);
  return figures([
    ["Length", distance(metres)],
    ["Points matched", `${number(sum((each) => each.fixes.length))} of ${number(points.length)}`],
    ["Confidence", `${number(100 * confidence)}%`],
    ...(matchings.length > 1 ? [["Unbroken parts", number(matchings.length)]] : []),
  ]);
}

/** Passages that follow each other on one street make a row. */
function streets(scene, passages) {
  const roads = segmentsWith(
    scene,
    passages.map((passage) => passage.segmentId),
  );
  const rows = [];
  for (const { segmentId, length } of passages) {
    const road = roads.get(segmentId);
    if (rows.at(-1)?.text !== nameOf(road))
      rows.push({ text: nameOf(road), metres: 0, points: [] });
    rows.at(-1).metres += length;
    rows.at(-1).points.push(...(road ? pointsOf(road.geometry) : []));
  }
  return entries(
    scene,
    rows.map(({ metres, ...row }) => ({ ...row, note: distance(metres) })),
  );
}

function drawing(trace, matchings) {
  const make = () => {
    const matched = new Set(matchings?.flatMap(({ fixes }) => fixes.map((fix) => fix.index)));
    const colour = (at) => (!matchings ? GREY : matched.has(at) ? ORANGE : RED);
    return [
      ...(matchings ?? []).map(({ geometry }) => shapeOf(geometry)),
      ...trace.points.map((point, at) => feature("Point", point, { colour: colour(at) })),
    ];
  };
  return {
    id: "trace",
    source: features(matchings ?? trace, make),
    layers: [lines("#fff", 7), lines(BLUE, 4.5), dots(["get", "colour"], 3)],
  };
}
