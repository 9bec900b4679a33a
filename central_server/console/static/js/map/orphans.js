// Layers' records that have no place on a version.

import { amend, pin } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { layerWrites, live } from "../live.js";
import { choice, facts, loaded } from "../widgets.js";
import { counted, moment, sentence } from "../words.js";
import { middleOf } from "./geometry.js";
import { NOTHING_PICKED, entries, missing, paged } from "./lists.js";
import { segmentsWith } from "./lookup.js";
import { isPlacing, orphanActions, placeOnRoad } from "./placing.js";
import { pointsOf, shapeOf } from "./reading.js";
import { HALO, PINK, RED, dashes, dots, feature, features, few, lines } from "./styles.js";
import { headingOf, nameOf, recordFacts, summaryOf } from "./wording.js";

export function orphansTab(scene) {
  if (!live.fleet) return { panel: h("p.muted", "Orphans concern the base graph, not a view.") };
  const path = `orphans/${versionPath(scene.graph, scene.version)}`;
  const counts = fetched(path, {}, scene.metadata.id, layerWrites());
  const layers = Object.entries(counts.value ?? {}).filter(([, count]) => count);
  const gone = scene.item && missing("Orphan", "It is not an orphan on this version any more.");
  if (!layers.length) {
    const text = (all) =>
      Object.keys(all).length
        ? "Every record has a place on this version."
        : "This graph has no layers.";
    return { panel: loaded(counts, (all) => h("p.muted", text(all))), card: counts.value && gone };
  }
  const [layer] = layers.find(([name]) => name === scene.layer) ?? layers[0];
  pin({ layer });
  const query = { geometry: true };
  const request = fetched(`${path}/${layer}`, query, scene.metadata.id, layerWrites(layer));
  const stretches = request.value ?? [];
  const chosen = stretches.filter(({ id }) => id === scene.item);
  const orphan = chosen.length > 0 && described(scene, layer, `${path}/${layer}`, chosen);

  const options = layers.map(([name, count]) => [name, `${name} (${counted(count, "orphan")})`]);
  const page = (some) => entries(scene, rows(scene, some));
  const list = () => paged(scene, [...Map.groupBy(stretches, ({ id }) => id).values()], page);
  const placing = orphan && isPlacing(scene, orphan);
  return {
    panel: [
      h("p.muted", "Records that have no road on this version."),
      choice("Layer", options, layer, (layer) => amend({ ...NOTHING_PICKED, layer, page: null })),
      loaded(request, list),
    ],
    overlays: [orphan && marking(orphan), request.value && markers(stretches, layer, !placing)],
    card: orphan ? card(scene, orphan) : request.value && gone,
    onPoint: placing && ((point, road) => road && placeOnRoad(scene, orphan, road.id, point)),
  };
}

/** An orphan, from its stretches. It lacks `roads` if it never had any, or their version is gone. */
function described(scene, layer, path, stretches) {
  const [first] = stretches;
  const [roads, shapes] = [oldRoads(scene, stretches).all, shapesOf(stretches)];
  const street = first.record.graphiumStreet ?? (roads[0] && nameOf(roads[0]));
  return { ...first, layer, path: `${path}/${first.id}`, shapes, roads, street };
}

function shapesOf(stretches) {
  return stretches.map(({ record }) => record.graphiumGeometry).filter((wkt) => /\d/.test(wkt));
}

/** Each orphan is a list of stretches. */
function rows(scene, orphans) {
  const unnamed = orphans.map(([first]) => first).filter(({ record }) => !record.graphiumStreet);
  const byVersion = Map.groupBy(unnamed, ({ version }) => version);
  const roads = new Map([...byVersion].map(([version, some]) => [version, oldRoads(scene, some)]));
  return orphans.map((stretches) => {
    const [{ id, record, candidates, version }] = stretches;
    const row = { item: id, points: shapesOf(stretches).flatMap(pointsOf) };
    const note = (origin) => [origin, summaryOf(record)].filter(Boolean).join(" · ");
    if (record.segmentId == null) {
      const text = candidates[0]?.street ? `Near ${candidates[0].street}` : "No road found";
      return { ...row, text, note: note("never placed") };
    }
    const street = record.graphiumStreet ?? nameOf(roads.get(version).get(record.segmentId) ?? {});
    return { ...row, text: street, note: note(`from ${version}`) };
  });
}

/** For stretches that were written for one version. */
function oldRoads(scene, stretches) {
  const ids = stretches.map(({ record }) => record.segmentId).filter((id) => id != null);
  return segmentsWith({ ...scene, source: scene.graph }, ids, stretches[0].version);
}

/** In the middle of a stretch. It is null for a record that tells of no place. */
function markerOf(stretch) {
  const [shape] = shapesOf([stretch]);
  return shape ? feature("Point", middleOf(pointsOf(shape)), { id: stretch.id }) : null;
}

function markers(stretches, layer, canBePicked) {
  return {
    id: "orphans",
    source: features(stretches, () => stretches.map(markerOf).filter(Boolean)),
    layers: [dots(PINK, 6)],
    label: canBePicked && (() => `Orphan in ${layer}`),
    pick: ({ id }) => ({ item: id }),
  };
}

/** Its old road, the part of that on which it lay, and a ring around its marker. */
function marking(orphan) {
  const { roads, shapes } = orphan;
  const isRoad = ["has", "isRoad"];
  return {
    id: "orphan",
    source: few([
      ...roads.map(({ geometry }) => shapeOf(geometry, { isRoad: true })),
      ...shapes.map((wkt) => shapeOf(wkt)),
      markerOf(orphan),
    ]),
    layers: [
      lines(HALO, 9, { opacity: 0.35, filter: ["!", isRoad] }),
      dashes(RED, 2.5, { filter: isRoad }),
      dots(HALO, 13),
    ],
  };
}

function card(scene, orphan) {
  const { id, layer, record, reason, version, written, roads, shapes, street } = orphan;
  const lost = `Its road is in ${version}, but no road of ${scene.version} matches it there.`;
  const points = shapes.length ? pointsOf(shapes[0]) : [];
  const direction = points.length > 1 ? headingOf(points) : "One way";
  return {
    title: `Orphan in ${layer}`,
    content: [
      h("p", record.segmentId == null ? `No road was found for it: ${reason}.` : lost),
      orphanActions(scene, orphan),
      facts([
        ["Old road", street && sentence(street)],
        ["On a turn", record.toSegmentId != null && "yes"],
        ["Written", `${moment(written)}, for ${version}`],
        ["Id", id],
      ]),
      h("section", h("h3", "Record"), recordFacts(layer, record, roads[0], direction)),
    ],
  };
}
