// The records of the layer `closures` that have not ended.

import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { now } from "../http.js";
import { layerWrites } from "../live.js";
import { facts, loaded } from "../widgets.js";
import { counted, distance, number } from "../words.js";
import { closureActions } from "./closing.js";
import { lengthOf } from "./geometry.js";
import { missing, paged } from "./lists.js";
import { pointsOf, shapeOf } from "./reading.js";
import { BLACK, HALO, dashes, dots, features, lines } from "./styles.js";
import { headingOf, modes, periodOf, recordFacts } from "./wording.js";

const MAX_RECORDS = 50_000;
const ITEM = "saved:";

const grouped = new WeakMap();

/** Return {panel, overlay, card}. */
export function savedClosures(scene) {
  const ask = (path, query) => fetched(path, query, scene.metadata.id, layerWrites("closures"));
  const layers = ask(`layers/${scene.path}`);
  const count = layers.value?.find(({ name }) => name === "closures")?.records;
  const section = (...content) => h("section.saved", h("h3", "Saved closures"), content);
  if (count > MAX_RECORDS) {
    const text = `There are ${number(count)}, too many to list. Use graphium layer export.`;
    return { panel: section(h("p.muted", text)) };
  }
  const request = count
    ? ask(`layers/${scene.path}/closures`, { geometry: true, ids: true })
    : layers;
  const closures = count && request.value ? closuresIn(request.value) : [];
  const pending = closures.filter(({ fields }) => !(fields.validTo <= now()));
  const chosen = closures.find(({ item }) => item === scene.item);
  const list = () => paged(scene, pending.map(row), undefined, "saved") || h("p.muted", "None.");
  const isMissing = request.value && !chosen && scene.item?.startsWith(ITEM);
  return {
    panel: section(loaded(request, list)),
    overlay: drawing(closures, pending, scene.item),
    card: isMissing
      ? missing("Closure", "It has been changed or removed since this address was made.")
      : chosen && card(scene, chosen),
  };
}

/** The records on one street that say the same are one closure: {item, street, fields, records}. */
function closuresIn(records) {
  if (!grouped.has(records)) {
    const groups = Map.groupBy(records, (record) =>
      JSON.stringify([record.graphiumStreet ?? record.graphiumRecord, fieldsOf(record)]),
    );
    const closure = (records) => ({
      item: `${ITEM}${records[0].graphiumRecord}:${records[0].segmentId}`,
      street: records[0].graphiumStreet ?? "Unnamed road",
      fields: fieldsOf(records[0]),
      records,
    });
    const all = [...groups.values()].map(closure);
    grouped.set(
      records,
      all.sort((a, b) => (a.fields.validFrom ?? 0) - (b.fields.validFrom ?? 0)),
    );
  }
  return grouped.get(records);
}

function fieldsOf(record) {
  const { segmentId, directionTow, startShare, endShare, toSegmentId, toTow, ...rest } = record;
  return Object.fromEntries(Object.entries(rest).filter(([name]) => !name.startsWith("graphium")));
}

function row({ item, street, fields, records }) {
  const points = records.flatMap((record) => pointsOf(record.graphiumGeometry));
  const terms = [fields.modes && `for ${modes(fields.modes)}`, fields.hours, fields.note];
  const note = [periodOf(fields) || "without an end", ...terms].filter(Boolean).join(" · ");
  return { item, text: street, note, points };
}

function drawing(closures, pending, chosen) {
  const shapes = ({ item, street, records }) =>
    records.map((record) => shapeOf(record.graphiumGeometry, { item, street }));
  const filter = ["in", ["get", "item"], ["literal", pending.map(({ item }) => item)]];
  const isChosen = ["==", ["get", "item"], chosen ?? ""];
  return (
    closures.length > 0 && {
      id: "saved",
      source: features(closures, () => closures.flatMap(shapes)),
      layers: [
        lines(HALO, 11, { opacity: 0.45, layout: {}, filter: isChosen }),
        lines("#fff", 2.5, { filter }),
        dashes(BLACK, 2.5, { filter }),
        dots(BLACK, 5, filter),
      ],
      label: ({ street }) => `Closure on ${street}`,
      pick: ({ item }) => ({ item }),
    }
  );
}

function card(scene, closure) {
  const { street, fields, records } = closure;
  const [turns, stretches] = [true, false].map((isTurn) =>
    records.filter((record) => "toSegmentId" in record === isTurn),
  );
  const lines = (some) => some.map((record) => pointsOf(record.graphiumGeometry));
  const metres = lines(stretches).reduce((sum, points) => sum + lengthOf(points), 0);
  const oneWay = lines(stretches.filter((record) => record.directionTow != null));
  const headings = oneWay.filter((points) => points.length > 1).map(headingOf);
  return {
    title: `Closure on ${street}`,
    content: [
      facts([
        ["Length", metres > 0 && distance(metres)],
        ["Turns", turns.length > 0 && counted(turns.length, "turn")],
        ["One way only", [...new Set(headings)].join(", ")],
      ]),
      recordFacts("closures", fields),
      closureActions(scene, closure),
    ],
  };
}
