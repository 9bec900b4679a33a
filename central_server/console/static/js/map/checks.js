// The places that a version's checks point at.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { live } from "../live.js";
import {
  UNCHECKED,
  assessment,
  failuresFirst,
  forcedNote,
  placeKey,
  verdictItem,
} from "../versions/checks.js";
import { loaded } from "../widgets.js";
import { sentence } from "../words.js";
import { listed } from "./lists.js";
import { pointsOf, segmentsOf } from "./reading.js";
import { RED, dots, feature, features, lines } from "./styles.js";

const MAX_LINES = 200;

export function checksTab(scene) {
  if (!live.fleet) return { panel: h("p.muted", "Checks concern the base graph, not a view.") };
  const request = assessment(scene.metadata);
  const { against, verdicts, forced } = request.value ?? {};
  if (!against) {
    const note = () => forcedNote(forced) || h("p.muted", UNCHECKED);
    return { panel: loaded(request, note, "Comparing…") };
  }
  const placesOf = (verdict) =>
    verdict.outcome === "failed"
      ? verdict.places.map((place, at) => ({ ...place, verdict, key: placeKey(verdict, at) }))
      : [];
  const places = verdicts.flatMap(placesOf);
  const pick = ({ key, segmentId }) => ({ item: key, segment: segmentId, on: against });
  const chosen = places.find((place) => place.key === scene.item);
  if (chosen && !scene.segment) amend({ ...pick(chosen), at: `16/${chosen.lat}/${chosen.lon}` }); // from a link

  const row = (place) => ({
    text: place.wayId ? `Way ${place.wayId}` : `Segment ${place.segmentId}`,
    note: `${place.lon.toFixed(4)},${place.lat.toFixed(4)}`,
    points: [[place.lon, place.lat]],
    ...pick(place),
  });
  const marker = ({ lon, lat }, at) => feature("Point", [lon, lat], { at });
  return {
    panel: [
      forcedNote(forced),
      h("p.muted", `Compared with ${against}. The places are on that version.`),
      h(
        "ul.verdicts",
        failuresFirst(verdicts).map((verdict) =>
          verdictItem(verdict, listed(scene, placesOf(verdict), row)),
        ),
      ),
    ],
    overlays: [
      roadsAt(places, scene.graph, against),
      {
        id: "places",
        source: features(verdicts, () => places.map(marker)),
        layers: [dots(RED, 7)],
        label: ({ at }) => places[at].verdict.check,
        pick: ({ at }) => pick(places[at]),
      },
    ],
    card: chosen && {
      title: chosen.verdict.check,
      content: h("p.problem", sentence(chosen.verdict.message)),
    },
  };
}

/** The version on the map may have lost them. */
function roadsAt(places, graph, version) {
  const ids = places.slice(0, MAX_LINES).map((place) => place.segmentId);
  const document =
    ids.length && fetched(`segments/${versionPath(graph, version)}`, { ids, layers: false }).value;
  const line = ({ geometry }) => feature("LineString", pointsOf(geometry));
  return (
    document && {
      id: "lost",
      source: features(document, () => segmentsOf(document).map(line)),
      layers: [lines(RED, 3.5)],
    }
  );
}
