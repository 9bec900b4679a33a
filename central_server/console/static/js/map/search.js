// Fields that take a place: a street's name or ref, way/ID, a segment's id, or lon,lat.

import { amend } from "../address.js";
import { toast } from "../dialogs.js";
import { h } from "../dom.js";
import { awaited, fetched, redraw } from "../drawing.js";
import { get } from "../http.js";
import { facts, field, loaded } from "../widgets.js";
import { counted, distance, sentence } from "../words.js";
import { NOTHING_PICKED, missing } from "./lists.js";
import { cornersOf, pointOf, textOf, whyOutside } from "./reading.js";
import { HALO, item, lines } from "./styles.js";
import { kindOf, nameOf } from "./wording.js";

const SUGGESTIONS = 8;
const MOST_RESULTS = 200;

/** By label, {text, over}: what is typed but not yet chosen, and the value that it replaces. */
const typed = new Map();

/**
 * `onPlace` gets a `point` and the `extent` to look at, and for a street also {street, text}.
 * It gets null if the field is emptied.
 */
export function placeField({ path, canvas }, label, value = "", onPlace) {
  if (typed.get(label)?.over !== value) typed.delete(label);
  const { text } = typed.get(label) ?? {};
  const search = (text, signal) =>
    get(`search/${path}`, { text, limit: SUGGESTIONS, near: canvas.centre }, signal);

  function choose(form, street, text) {
    typed.delete(label);
    form.elements.place.focus();
    form.reset();
    onPlace({ point: [street.lon, street.lat], extent: cornersOf(street.box), street, text });
    redraw();
  }
  function oninput({ target }) {
    const text = target.value.trim();
    typed.set(label, { text: pointOf(text) ? "" : text, over: value });
    redraw();
  }
  function onchange({ target }) {
    const point = pointOf(target.value);
    if (point || !target.value.trim()) onPlace(point && { point, extent: [point] });
  }
  function onkeydown(event) {
    if (event.key !== "Escape" || !text) return;
    event.preventDefault();
    event.currentTarget.reset();
    typed.delete(label);
    redraw();
  }
  /** Take the best, unless another has the same name. The suggestions tell of any failure. */
  async function onsubmit(event) {
    event.preventDefault();
    const form = event.target;
    if (!text) return onchange({ target: form.elements.place });
    const [best, next] = (await search(text).catch(() => null))?.results ?? [];
    if (typed.get(label)?.text !== text || !best) return;
    if (next && nameOf(next) === nameOf(best)) form.querySelector(".item")?.focus();
    else choose(form, best, text);
  }

  function suggestions({ results }) {
    if (!results.length) return h("p.muted", "No street of this version matches.");
    const row = (street) =>
      item(
        false,
        (event) => choose(event.currentTarget.form, street, text),
        street.name && street.ref ? `${street.name} (${street.ref})` : nameOf(street),
        h("small", `${kindOf(street)}, ${distance(street.kilometres * 1000)}`),
      );
    return results.map(row);
  }
  const request = text && awaited([path, label], (signal) => search(text, signal), text);
  const found = request ? request.value?.results.length : "";
  const hints = { placeholder: "Street, ref, way/ID or lon,lat", autocomplete: "off" };
  return h(
    "form.place",
    { onsubmit, onkeydown, "data-key": label, "data-result": found },
    field(label, h("input", { name: "place", value, oninput, onchange, ...hints })),
    request &&
      h(".suggestions", { "aria-live": "polite" }, loaded(request, suggestions, "Searching…")),
  );
}

export function finder(scene) {
  return placeField(scene, "Find", scene.street && scene.find, (place) => {
    if (!place) return amend({ find: null, near: null, street: null });
    const outside = !place.street && whyOutside(scene.bounds, [place.point]);
    if (outside) return toast("warn", `The point ${textOf(place.point)} ${outside}`);
    const [id, ...more] = place.street?.segmentIds ?? [];
    const near = textOf(place.point); // a country has more streets of one name than a reply holds
    if (more.length) amend({ ...NOTHING_PICKED, find: place.text, near, street: id });
    else if (place.street) amend({ ...NOTHING_PICKED, segment: id });
    scene.canvas.visit(place.extent);
  });
}

/** Return {title, content, overlay} for the street that has the segment `street`, or null. */
export function foundStreet({ path, metadata, find, near, street: id }, roads) {
  if (!find || !id) return null;
  const request = fetched(`search/${path}`, { text: find, near, limit: MOST_RESULTS }, metadata.id);
  if (!request.value) return { title: find, content: loaded(request) };
  const street = request.value.results.find((each) => each.segmentIds.map(String).includes(id));
  if (!street) return missing(find, "This version has no such street.");
  const filter = ["in", ["get", "id"], ["literal", street.segmentIds.map(String)]];
  return {
    title: nameOf(street),
    content: [
      facts([
        ["Ref", street.ref],
        ["Class", sentence(kindOf(street))],
        ["Length", distance(street.kilometres * 1000)],
        ["Made of", counted(street.segmentIds.length, "segment")],
      ]),
      h("p.muted", "Click a segment to see its details."),
    ],
    overlay: {
      id: "street",
      sourceId: roads.id,
      source: roads.source,
      layers: [lines(HALO, 9, { opacity: 0.45, filter, layout: {}, "source-layer": "segments" })],
    },
  };
}
