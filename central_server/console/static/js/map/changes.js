// What differs between two versions.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { currentVersion } from "../live.js";
import { button, choice, facts, loaded } from "../widgets.js";
import { distance, number, sentence, shown, signed } from "../words.js";
import { listed } from "./lists.js";
import { modes } from "./segment.js";
import {
  BLUE,
  GREEN,
  ORANGE,
  PINK,
  PURPLE,
  RED,
  TEAL,
  dots,
  feature,
  features,
  item,
  lines,
  swatch,
} from "./styles.js";

const MAX_UNASKED = 100_000;

// A change, its count in the summary, and its colour. The first is drawn on top.
const KINDS = [
  ["added", "added", GREEN],
  ["removed", "removed", RED],
  ["reshaped", "reshaped", ORANGE],
  ["retagged", "retagged", BLUE],
  ["split", "split", PURPLE],
  ["merged", "merged", TEAL],
  ["turn added", "turnsAdded", GREEN],
  ["turn removed", "turnsRemoved", RED],
  ["turn changed", "turnsChanged", ORANGE],
  ["forbidden path added", "forbiddenPathsAdded", PINK],
  ["forbidden path removed", "forbiddenPathsRemoved", "#a07a2c"],
  ["restriction added", "turnRestrictionsAdded", PINK],
  ["restriction removed", "turnRestrictionsRemoved", "#a07a2c"],
];
const COLOUR = [
  "match",
  ["get", "change"],
  ...KINDS.flatMap(([kind, , colour]) => [kind, colour]),
  BLUE,
];

export function changesTab(scene) {
  const { source, version, versions, metadata, kind } = scene;
  const names = versions.map((each) => each.version);
  const others = names.filter((name) => name !== version);
  if (!others.length) return { panel: h("p.muted", "There is no other version to compare with.") };
  const next = metadata.state !== "ACTIVE" && currentVersion();
  const old = [scene.old, next, names[names.indexOf(version) - 1], others[0]].find((name) =>
    others.includes(name),
  );

  const path = `diff/${versionPath(source, old)}/to/${encodeURIComponent(version)}`;
  const revision = [metadata.id, versions[names.indexOf(old)].id];
  const summary = fetched(path, {}, revision);
  const total = summary.value && KINDS.reduce((sum, [, count]) => sum + summary.value[count], 0);
  const isWanted = total > 0 && (total <= MAX_UNASKED || scene.large === old);
  const drawn = isWanted && fetched(path, { format: "geojson" }, revision);
  const changes = drawn && drawn.value?.features;
  const pick = (at) => ({ item: at, ...segmentOf(changes[at].properties, old) });

  function list() {
    if (!kind) return h("p.muted", "Choose a kind to see only that. Turns show when you zoom in.");
    const rows = [...changes.keys()].filter((at) => changes[at].properties.change === kind);
    return listed(scene, rows, (at) => {
      const { geometry, properties } = changes[at];
      const points = geometry.type === "Point" ? [geometry.coordinates] : geometry.coordinates;
      return {
        text: label(properties),
        note: properties.length && distance(properties.length),
        points: geometry.type === "MultiLineString" ? points.flat() : points,
        ...pick(at),
      };
    });
  }

  const chosen = changes && changes[scene.item]?.properties;
  return {
    panel: [
      choice(
        "Compared with",
        others.toReversed().map((name) => [name, name]),
        old,
        (old) => amend({ old, item: null }),
      ),
      loaded(
        summary,
        (counts) => (total ? kinds(counts, kind) : h("p.muted", "The roads are the same.")),
        "Comparing…",
      ),
      drawn
        ? loaded(drawn, list)
        : total > 0 && button(`Draw all ${number(total)} changes`, () => amend({ large: old })),
    ],
    overlays: changes && [
      {
        id: "changes",
        ...drawing(changes, kind),
        label: ({ change }) => sentence(change),
        pick: ({ at }) => pick(at),
      },
    ],
    card: chosen && { title: sentence(chosen.change), content: details(chosen) },
  };
}

function kinds(counts, chosen) {
  const row = ([kind, count, colour]) =>
    item(
      kind === chosen,
      () => amend({ kind: kind === chosen ? null : kind }),
      swatch(colour, kind.startsWith("turn")),
      sentence(kind),
      h("small", number(counts[count])),
    );
  const { kilometresBefore: before, kilometresAfter: after } = counts;
  return [
    h(
      "p",
      h("strong", `${signed(after - before, 1)} km`),
      h("span.muted", `, from ${number(before, 1)} to ${number(after, 1)}`),
    ),
    h(".kinds", KINDS.filter(([, count]) => counts[count]).map(row)),
  ];
}

function drawing(changes, kind) {
  const slim = ({ geometry, properties: { change } }, at) =>
    feature(geometry.type, geometry.coordinates, { change, at });
  const filter = kind ? ["==", ["get", "change"], kind] : true;
  return {
    source: features(changes, () => changes.map(slim).reverse()),
    layers: [
      lines(COLOUR, 3, { filter }),
      { ...dots(COLOUR, 4.5, filter), minzoom: kind ? 0 : 15 },
    ],
  };
}

function segmentOf({ change, oldId, newId, segmentId, segmentIds }, old) {
  const isOld = oldId !== undefined || change.endsWith("removed");
  return { segment: oldId ?? newId ?? segmentId ?? segmentIds[0], on: isOld ? old : null };
}

function label({ name, streetType, segmentId, segmentIds, oldId, newId }) {
  return name || sentence(streetType ?? `segment ${segmentId ?? oldId ?? newId ?? segmentIds[0]}`);
}

function details(properties) {
  const { change, fields = {}, newIds, oldIds, toId, access, accessBefore } = properties;
  const moved = ([name, { before, after }]) => [
    name,
    [h("s.muted", shown(before)), " → ", shown(after)],
  ];
  return facts([
    ["Change", h("strong", sentence(change))],
    ["Became", newIds && shown(newIds)],
    ["Was", oldIds && shown(oldIds)],
    ["To segment", toId && String(toId)],
    ["For", access && modes(access)],
    ["Banned", properties.conditional],
    ["Was for", accessBefore && modes(accessBefore)],
    ...Object.entries(fields).map(moved),
  ]);
}
