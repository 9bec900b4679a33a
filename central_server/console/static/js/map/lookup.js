// The segments behind some ids, by which lists and cards name their streets.

import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { segmentsOf } from "./reading.js";

const IDS_AT_ONCE = 200; // proxies limit the length of an address

/** Return {all, get}, of those that have arrived. An id may be a number or a text. */
export function segmentsWith(scene, ids, version = scene.version) {
  const path = `segments/${versionPath(scene.source, version)}`;
  const revision = scene.versions.find((each) => each.version === version)?.id;
  const wanted = revision === undefined ? [] : [...new Set(ids.map(String))];
  const all = [];
  for (let at = 0; at < wanted.length; at += IDS_AT_ONCE) {
    const query = { ids: wanted.slice(at, at + IDS_AT_ONCE), layers: false };
    all.push(...segmentsOf(fetched(path, query, revision).value));
  }
  const byId = new Map(all.map((segment) => [String(segment.id), segment]));
  return { all, get: (id) => byId.get(String(id)) };
}
