// The places that a version's checks point at.

import { amend } from "../address.js";
import { h } from "../dom.js";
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
import { entries, paged } from "./lists.js";
import { segmentsWith } from "./lookup.js";
import { shapeOf } from "./reading.js";
import { RED, dots, feature, features, few, lines } from "./styles.js";
import { nameOf } from "./wording.js";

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
  // Compared with another version, the same key would be another place.
  const isSame = (scene.on ?? against) === against;
  const chosen = isSame && places.find((place) => place.key === scene.item);
  const isFromALink = chosen && !scene.segment;
  if (isFromALink) amend({ ...pick(chosen), at: `16/${chosen.lat}/${chosen.lon}` });

  const roadsAt = (some) => {
    const ids = some.map((place) => place.segmentId);
    return segmentsWith({ ...scene, source: scene.graph }, ids, against);
  };
  const list = (some) => {
    const roads = roadsAt(some);
    const row = (place) => ({
      text: nameOf(roads.get(place.segmentId)),
      note: place.wayId && `way/${place.wayId}`,
      points: [[place.lon, place.lat]],
      ...pick(place),
    });
    return entries(scene, some.map(row));
  };
  const lost = roadsAt(places.slice(0, MAX_LINES)).all; // the version on the map may lack them
  const marker = ({ lon, lat }, at) => feature("Point", [lon, lat], { at });
  return {
    panel: [
      forcedNote(forced),
      h("p.muted", `Compared with ${against}. The places are on that version.`),
      h(
        "ul.verdicts",
        failuresFirst(verdicts).map((verdict) =>
          verdictItem(verdict, paged(scene, placesOf(verdict), list, placeKey(verdict))),
        ),
      ),
    ],
    overlays: [
      {
        id: "lost",
        source: few(lost.map((segment) => shapeOf(segment.geometry))),
        layers: [lines(RED, 3.5)],
      },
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
