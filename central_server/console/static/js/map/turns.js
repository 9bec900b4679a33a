// The turns out of a segment: those that are allowed, and those that are banned.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { segmentsWith } from "./lookup.js";
import { pointsOf, segmentsOf } from "./reading.js";
import { item } from "./styles.js";
import { modes, nameOf, whenBanned } from "./wording.js";

const AROUND = 1e-6; // degrees

/** Return {allowed, banned}, as rows that lead to the next segment. `records` draws an `xInfo`. */
export function turnsOf(scene, version, segment, records) {
  const { id, connection = [], forbiddenPaths = [], turnRestrictions = [] } = segment;
  const stated = [...forbiddenPaths, ...turnRestrictions];
  const bans = [...lackingTurns(scene, version, segment), ...stated];
  const ids = [connection.map((turn) => turn.toSegmentId), bans.map((ban) => ban.toSegmentIds)];
  const roads = segmentsWith(scene, ids.flat(2), version);

  const name = (to) => (to === id ? "U-turn" : nameOf(roads.get(to)));
  const row = (path, isAtEnd, ...notes) => {
    const where = isAtEnd == null ? "" : `At its ${isAtEnd ? "end" : "start"}: `;
    const note = h("small", where, notes.filter(Boolean).join(", "));
    const text = h("span", path.map(name).join(" → "), h("br"), note);
    return item(false, () => amend({ segment: path.at(-1), item: null }), text);
  };
  return {
    allowed: connection.map(({ toSegmentId, nodeId, access, xInfo }) => [
      row([toSegmentId], nodeId === segment.endNodeId, modes(access)),
      records(xInfo),
    ]),
    banned: bans.map((ban) =>
      row(ban.toSegmentIds, ban.fromTow, `banned for ${modes(ban.access)}`, whenBanned(ban)),
    ),
  };
}

/** Most bans are not stored. They are turns that lack a mode to which both roads are open. */
function lackingTurns({ source, versions }, version, segment) {
  const path = `segments/${versionPath(source, version)}`;
  const revision = versions.find((each) => each.version === version).id;
  const points = pointsOf(segment.geometry);
  return [false, true].flatMap((fromTow) => {
    const [lon, lat] = points.at(fromTow ? -1 : 0);
    const node = fromTow ? segment.endNodeId : segment.startNodeId;
    const bbox = [lon - AROUND, lat - AROUND, lon + AROUND, lat + AROUND].map((degrees) =>
      Math.min(Math.max(degrees, -180), 180).toFixed(7),
    );
    const others = segmentsOf(fetched(path, { bbox, layers: false }, revision).value);
    return others
      .filter((other) => other.id !== segment.id)
      .map((other) => {
        const access = bannedModes(segment, fromTow, node, other);
        return { fromTow, toSegmentIds: [other.id], access };
      })
      .filter((ban) => ban.access.length);
  });
}

function bannedModes(segment, fromTow, node, other) {
  const arriving = (fromTow ? segment.accessTow : segment.accessBkw) ?? [];
  const leaving = [
    other.startNodeId === node && other.accessTow,
    other.endNodeId === node && other.accessBkw,
  ].flat();
  const isToOther = (turn) => turn.nodeId === node && turn.toSegmentId === other.id;
  const allowed = (segment.connection ?? []).filter(isToOther).flatMap((turn) => turn.access);
  return arriving.filter((mode) => leaving.includes(mode) && !allowed.includes(mode));
}
