// Roads and records in the words and units of their users.

import { facts } from "../widgets.js";
import { distance, moment, number, sentence, shown } from "../words.js";
import { bearingOf } from "./geometry.js";

const MODES = { PRIVATE_CAR: "car", PUBLIC_BUS: "bus", PEDESTRIAN: "foot" };
const COMPASS = "north north-east east south-east south south-west west north-west".split(" ");
const OF_ITS_PLACE = [
  ...["segmentId", "directionTow", "startShare", "endShare", "toSegmentId", "toTow"],
  ...["lon", "lat", "validFrom", "validTo"],
];
const SUMMARY_FIELDS = 3;
const IS_A_NOUN = /(way|street|road|path|track|steps|ferry|train)$/;

export const SLOW_AT_FIRST =
  "The first time can take a minute, while the server compiles its code and prepares the roads.";

// A segment's fields, each with its unit. Most exist once for each direction.
const FIELDS = {
  streetType: ["Class"],
  frc: ["Importance, from 0"],
  formOfWay: ["Form"],
  maxSpeed: ["Speed limit", " km/h"],
  calcSpeed: ["Usual speed", " km/h"],
  lanes: ["Lanes", ""],
  access: ["Open"],
};

/** Of a segment, or of anything else that tells its name and class. It may not have arrived. */
export function nameOf(road) {
  if (!road) return "…";
  return road.name || road.ref || road.tags?.ref || `Unnamed ${kindOf(road)}`;
}

export function kindOf({ streetType }) {
  const words = (streetType || "road").replaceAll("_", " ").replace(/ link$/, " slip road");
  return IS_A_NOUN.test(words) ? words : `${words} road`;
}

export function modes(names) {
  const word = (name) => MODES[name] ?? name.toLowerCase().replaceAll("_", " ");
  return names?.length ? names.map(word).join(", ") : "nobody";
}

export function headingOf(points) {
  return `Heading ${COMPASS[Math.round(bearingOf(points) / 45) % 8]}`;
}

/** For a field of a segment, or a tag as a diff names it. */
export function fieldName(name) {
  const [, node, key] = name.match(/^(?:tags|nodeTags\.(-?\d+))\.(.*)/) ?? [];
  if (key) return node ? `Tag ${key} of node ${node}` : `Tag ${key}`;
  const [, stem, way] = name.match(/^(.*?)(Tow|Bkw)?$/);
  const words = FIELDS[stem]?.[0] ?? sentence(stem);
  return way ? `${words} ${way === "Tow" ? "along" : "against"}` : words;
}

export function fieldValue(name, value) {
  const stem = name.replace(/(Tow|Bkw)$/, "");
  const unit = FIELDS[stem]?.[1];
  if (unit !== undefined) return value > 0 ? value + unit : "none";
  if (stem === "access") return modes(value);
  if (stem === "streetType") return kindOf({ streetType: value });
  if (stem === "formOfWay" && value) return modes([value]).replace(/^part of (an? )?/, "");
  return rounded(value);
}

/** Any value of a user's. */
export function rounded(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  const isFraction = typeof value === "number" && !Number.isInteger(value);
  return isFraction ? String(Number(value.toPrecision(9))) : shown(value);
}

/** For a turn restriction, whose `conditional` is such as "yes @ (mo-fr 07:00-09:00)". */
export function whenBanned({ always, conditional }) {
  const clauses = [...(conditional ?? "").matchAll(/(yes|no) @ \((.*?)\)(?=;|$)/g)];
  if (!clauses.length) return conditional ?? "";
  const words = clauses.map(([, isBan, when]) => (isBan === "yes" ? when : `except ${when}`));
  return [always && "always", ...words].filter(Boolean).join(", ");
}

export function periodOf({ validFrom, validTo }) {
  const time = (value) => (typeof value === "number" ? moment(value) : shown(value));
  const edges = [validFrom && `from ${time(validFrom)}`, validTo && `until ${time(validTo)}`];
  return edges.filter(Boolean).join(" ");
}

/** The first few of a record's own fields, by which its writer knows it. */
export function summaryOf(record) {
  const own = ([name, value]) =>
    value != null && !name.startsWith("graphium") && !OF_ITS_PLACE.includes(name);
  const fields = Object.entries(record).filter(own).slice(0, SUMMARY_FIELDS);
  return fields.map(([name, value]) => `${name} ${rounded(value).slice(0, 30)}`).join(", ");
}

/** The segment tells the metres of a stretch. `direction` replaces the words for the record's. */
export function recordFacts(layer, record, segment, direction) {
  const { directionTow, startShare = 0, endShare = 1, validFrom, validTo, ...rest } = record;
  const { segmentId, toSegmentId, toTow, ownFields, ...fields } = rest;
  const isForRouting = ["closures", "speeds"].includes(layer);
  const along = (share) =>
    segment ? distance(share * segment.length) : `${number(100 * share)}% of the segment`;
  const stretch = `from ${along(startShare)} to ${along(endShare)}`;
  const own = ([name, value]) => {
    if (isForRouting && name === "speed") return ["Speed", `${number(value, 1)} km/h`];
    if (isForRouting && name === "modes") return ["For", modes(value)];
    return [
      isForRouting && ["hours", "note"].includes(name) ? sentence(name) : name,
      rounded(value),
    ];
  };
  const way = direction ?? `${directionTow ? "Along" : "Against"} the arrows`;
  return facts([
    ["Direction", directionTow != null && way],
    ["At", startShare === endShare && `${along(startShare)} from its start`],
    ["Stretch", startShare < endShare && endShare - startShare < 1 && stretch],
    ["Holds", periodOf({ validFrom, validTo })],
    ...Object.entries(fields)
      .filter(([name]) => !name.startsWith("graphium"))
      .map(own),
    ...Object.entries(ownFields ?? {}).map(([name, value]) => [name, rounded(value)]),
  ]);
}
