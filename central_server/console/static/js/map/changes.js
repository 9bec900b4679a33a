// What differs between two versions.

import { amend, pin } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { currentVersion } from "../live.js";
import { button, choice, facts, loaded } from "../widgets.js";
import { counted, distance, number, sentence, signed } from "../words.js";
import { NOTHING_PICKED, entries, paged } from "./lists.js";
import { segmentsWith } from "./lookup.js";
import { pointsIn } from "./reading.js";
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
import { fieldName, fieldValue, modes, nameOf, whenBanned } from "./wording.js";

const MAX_UNASKED = 100_000;
const AWAITING = ["INITIAL", "PUBLISH", "SYNCHRONIZED", "ACTIVATING"];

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
  const { source, version, kind } = scene;
  const versions = scene.versions.toSorted((a, b) => a.validFrom - b.validFrom);
  const others = versions.map((each) => each.version).filter((name) => name !== version);
  if (!others.length) return { panel: h("p.muted", "There is no other version to compare with.") };
  const old = others.includes(scene.old) ? scene.old : usualOther(versions, version);
  pin({ old });

  const pair = versions.filter((each) => [old, version].includes(each.version));
  const [older, newer] = pair.map((each) => each.version);
  const path = `diff/${versionPath(source, older)}/to/${encodeURIComponent(newer)}`;
  const revision = pair.map((each) => each.id);
  const summary = fetched(path, {}, revision);
  const total = summary.value && KINDS.reduce((sum, [, count]) => sum + summary.value[count], 0);
  const isWanted = total > 0 && (total <= MAX_UNASKED || scene.large === old);
  const drawn = isWanted && fetched(path, { format: "geojson" }, revision);
  const changes = drawn && drawn.value?.features;
  const sideOf = (change) => (isOnOlder(change) ? older : newer);
  const pick = (at) => {
    const change = changes[at].properties;
    return { item: at, segment: idsOf(change)[0], on: sideOf(change) };
  };

  /** For changes of one kind. */
  function roadsOf(some) {
    const ids = some.filter((change) => change.length === undefined).flatMap(idsOf);
    return segmentsWith(scene, ids, sideOf(some[0]));
  }

  function page(numbers) {
    const roads = roadsOf(numbers.map((at) => changes[at].properties));
    const row = (at) => {
      const { geometry, properties } = changes[at];
      return {
        text: streetsOf(properties, roads),
        note: properties.length && distance(properties.length),
        points: pointsIn(geometry),
        ...pick(at),
      };
    };
    return entries(scene, numbers.map(row));
  }

  function list() {
    if (!kind) return h("p.muted", "Choose a kind to see only that. Turns show when you zoom in.");
    const numbers = [...changes.keys()].filter((at) => changes[at].properties.change === kind);
    return [h("h3", { "data-result": kind }, sentence(kind)), paged(scene, numbers, page)];
  }

  const chosen = changes && changes[scene.item]?.properties;
  return {
    panel: [
      choice(
        "Compared with",
        others.toReversed().map((name) => [name, name]),
        old,
        (old) => amend({ ...NOTHING_PICKED, old, page: null }),
      ),
      h("h3", `From ${older} to ${newer}`),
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
    extent: changes ? () => changes.flatMap(({ geometry }) => pointsIn(geometry)) : null,
    card: chosen && {
      title: sentence(chosen.change),
      content: details(chosen, streetsOf(chosen, roadsOf([chosen]))),
    },
  };
}

/** The current version, or for that one a newer that awaits its turn, or else its neighbour. */
function usualOther(versions, version) {
  const current = currentVersion();
  if (current && current !== version) return current;
  const at = versions.findIndex((each) => each.version === version);
  const awaiting = versions.slice(at + 1).findLast((each) => AWAITING.includes(each.state));
  return (awaiting ?? versions[at - 1] ?? versions[at + 1]).version;
}

function kinds(counts, chosen) {
  const row = ([kind, count, colour]) =>
    item(
      kind === chosen,
      () => amend({ kind: kind === chosen ? null : kind, page: null }),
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

/** The segment that a change is about, and then those that it leads over. */
function idsOf({ oldId, newId, segmentId, toId, segmentIds }) {
  return segmentIds ?? [oldId ?? newId ?? segmentId, toId].filter((id) => id != null);
}

function isOnOlder({ change, oldId }) {
  return oldId !== undefined || change.endsWith("removed");
}

/** A change to a segment names its street. Those of turns have to be looked up. */
function streetsOf(change, roads) {
  if (change.length !== undefined) return nameOf(change);
  return idsOf(change)
    .map((id) => nameOf(roads.get(id)))
    .join(" → ");
}

function details(properties, streets) {
  const { change, fields = {}, newIds, oldIds, access, accessBefore } = properties;
  const moved = ([name, { before, after }]) => [
    fieldName(name),
    [h("s.muted", fieldValue(name, before)), " → ", fieldValue(name, after)],
  ];
  const several = (ids) => ids?.length > 1 && counted(ids.length, "segment");
  return facts([
    ["Change", h("strong", sentence(change))],
    ["Turn", properties.length === undefined && streets],
    ["Became", several(newIds)],
    ["Was", several(oldIds)],
    ["For", access && modes(access)],
    ["Banned", properties.conditional && whenBanned(properties)],
    ["Was for", accessBefore && modes(accessBefore)],
    ...Object.entries(fields).map(moved),
  ]);
}
