// What is closed at a time, and what that cuts off. Route and Closures both show it.
// The address has `time`, and in `close` the segments that are only supposed to be closed.

import { amend } from "../address.js";
import { fetched } from "../drawing.js";
import { now } from "../http.js";
import { layerWrites } from "../live.js";
import { field, timeInput, timeOf } from "../widgets.js";
import { ZONE, counted } from "../words.js";
import { BLACK, ORANGE, PURPLE, RED, features, lines } from "./styles.js";

export const KEY = [
  [BLACK, "Closed"],
  [PURPLE, "Closed by you, not saved"],
  [RED, "Cut off"],
  [ORANGE, "No way in, or no way out"],
];

const IS_CLOSED = ["==", ["get", "status"], "closed"];
const BY_STATUS = ["match", ["get", "status"], "closed", BLACK, "cut off", RED, ORANGE];

/** Return {request, overlay}. */
export function cutOff(scene) {
  const { path, metadata, mode, tracks, time, close } = scene;
  const [query, news] = [{ mode, tracks, time, close }, freshness(scene, "closures")];
  const request = fetched(`connectivity/${path}/cutoff`, query, metadata.id, news);
  const found = request.value;
  const isSupposed = ["in", ["to-string", ["get", "id"]], ["literal", supposed(scene)]];
  const colour = ["case", isSupposed, PURPLE, BY_STATUS];
  const overlay = found && {
    id: "closures",
    source: features(found, () => found.features),
    layers: [
      lines("#fff", 5),
      lines(colour, 3.2),
      lines("#fff", 7.5, { filter: IS_CLOSED }),
      lines(colour, 5.5, { filter: IS_CLOSED }),
    ],
  };
  return { request, overlay };
}

/** An answer ages with each write to some layers, and one for now also with each minute. */
export function freshness({ time }, ...layers) {
  return `${layerWrites(...layers)} ${time ?? Math.floor(now() / 60_000)}`;
}

export function supposed({ close = "" }) {
  return close.split(",").filter(Boolean);
}

/** The action that forgets what is supposed. */
export function reopening(scene) {
  const text = `Reopen ${counted(supposed(scene).length, "segment")}`;
  return { text, isLocal: true, run: () => amend({ close: null, item: null }) };
}

export function timeField({ time }, label) {
  const onchange = (event) => amend({ time: timeOf(event.target.value) });
  const input = timeInput(Date.parse(time), { onchange, "aria-label": label });
  return field(label, input, `Empty means the present time. Your time zone is ${ZONE}.`);
}
