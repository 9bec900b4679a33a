// Layers' records that have no place on a version.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { versionPath } from "../http.js";
import { live } from "../live.js";
import { choice, loaded } from "../widgets.js";
import { counted, moment } from "../words.js";
import { listed } from "./lists.js";
import { recordFacts } from "./segment.js";
import { PINK, dots, feature, features } from "./styles.js";

export function orphansTab(scene) {
  if (!live.fleet) return { panel: h("p.muted", "Orphans concern the base graph, not a view.") };
  const path = `orphans/${versionPath(scene.graph, scene.version)}`;
  const counts = fetched(path, {}, scene.metadata.id);
  const layers = Object.entries(counts.value ?? {}).filter(([, count]) => count);
  if (!layers.length) {
    const text = (all) =>
      Object.keys(all).length
        ? "Every record has a place on this version."
        : "This graph has no layers.";
    return { panel: loaded(counts, (all) => h("p.muted", text(all))) };
  }
  const [layer] = layers.find(([name]) => name === scene.layer) ?? layers[0];
  const request = fetched(`${path}/${layer}`, {}, scene.metadata.id);
  const orphans = request.value;
  const row = (at) => {
    const { record, version, lon, lat } = orphans[at];
    const text = record.segmentId == null ? "Not placed" : `Segment ${record.segmentId}`;
    return { text, note: version, points: lon === null ? null : [[lon, lat]], item: at };
  };
  const options = layers.map(([name, count]) => [name, `${name} (${counted(count, "orphan")})`]);
  const chosen = orphans?.[scene.item];
  return {
    panel: [
      h("p.muted", "Records that have no road on this version."),
      choice("Layer", options, layer, (layer) => amend({ layer, item: null })),
      loaded(request, () => listed(scene, [...orphans.keys()], row)),
    ],
    overlays: orphans && [
      {
        id: "orphans",
        source: features(orphans, () =>
          orphans.flatMap(({ lon, lat }, at) =>
            lon === null ? [] : [feature("Point", [lon, lat], { at })],
          ),
        ),
        layers: [dots(PINK, 6)],
        label: () => `Orphan in ${layer}`,
        pick: ({ at }) => ({ item: at }),
      },
    ],
    card: chosen && {
      title: `Orphan in ${layer}`,
      content: [
        h("p.muted", `Written against ${chosen.version}, ${moment(chosen.written)}`),
        recordFacts({ orphan: chosen.id, "no place because": chosen.reason, ...chosen.record }),
      ],
    },
  };
}
