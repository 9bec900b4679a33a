// The closures that are saved, the streets that they cut off, and those that more closures would.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { choice, figures, loaded } from "../widgets.js";
import { counted, distance } from "../words.js";
import { supposedActions } from "./closing.js";
import { KEY, cutOff, supposed, timeField } from "./cutoff.js";
import { NOTHING_PICKED, paged } from "./lists.js";
import { modeChoice } from "./roads.js";
import { savedClosures } from "./saved.js";
import { placeField } from "./search.js";
import { legend } from "./styles.js";
import { nameOf } from "./wording.js";

const TRACKS = [
  ["true", "Count as roads"],
  ["false", "Leave out"],
];

export function closuresTab(scene) {
  const { canvas, mode = "car", tracks = "true" } = scene;
  const { request, overlay } = cutOff(scene);
  const found = request.value;
  const saved = savedClosures(scene);
  const ids = supposed(scene);
  const suppose = (ids) => amend({ ...NOTHING_PICKED, close: [...new Set(ids)].join(",") });

  function closeStreet(place) {
    if (!place) return;
    if (place.street) suppose([...ids, ...place.street.segmentIds.map(String)]);
    canvas.visit(place.extent);
  }
  return {
    panel: [
      h("p.muted", "Click a road, or name a street, to see what closing it would do."),
      placeField(scene, "Close a street", "", closeStreet),
      h(
        ".result",
        { "data-result": found && scene.close },
        h("", { role: "status" }, loaded(request, totals, "Searching…")),
        ids.length > 0 && supposedActions(scene, ids),
      ),
      h(
        ".pair",
        modeChoice(mode),
        choice("Tracks", TRACKS, tracks, (tracks) => amend({ tracks, item: null })),
      ),
      timeField(scene, "Time"),
      saved.panel,
      legend(KEY),
      found?.features.length > 0 &&
        h("section.affected", h("h3", "Affected streets"), paged(scene, streets(found))),
    ],
    overlays: [overlay, saved.overlay],
    card: saved.card,
    onPoint(_, road) {
      if (!road) return;
      suppose(ids.includes(road.id) ? ids.filter((id) => id !== road.id) : [...ids, road.id]);
    },
  };
}

function totals({ summary: { closed, closedTurns, cutOff, cutOffLength } }) {
  if (!closed && !closedTurns) return h("p.muted", "Nothing is closed at this time.");
  const turns = closedTurns ? `, ${counted(closedTurns, "turn")}` : "";
  return figures([
    ["Closed", counted(closed, "segment") + turns],
    ["Cut off", cutOff ? distance(cutOffLength) : "Nothing"],
  ]);
}

/** Segments of one name and status make a row. The closed come first, and then the longest. */
function streets({ features }) {
  const byStreet = Map.groupBy(features, ({ properties: { status, name, wayId } }) =>
    [status, name || wayId].join(":"),
  );
  const rows = [...byStreet].map(([item, segments]) => {
    const { status } = segments[0].properties;
    const metres = segments.reduce((sum, each) => sum + each.properties.length, 0);
    return {
      rank: status === "closed" ? Number.MAX_VALUE : metres,
      row: {
        item,
        text: nameOf(segments[0].properties),
        note: `${status}, ${distance(metres)}`,
        points: segments.flatMap((each) => each.geometry.coordinates),
      },
    };
  });
  return rows.sort((a, b) => b.rank - a.rank).map(({ row }) => row);
}
