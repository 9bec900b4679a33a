// What is on the screen is in the address, as #/map?graph=osm&version=v1, so it can be shared.

import { redraw } from "./drawing.js";

export function address() {
  const [, screen, query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  return { ...Object.fromEntries(new URLSearchParams(query)), screen };
}

export function link({ screen, ...query }) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const text = String(new URLSearchParams(given)).replace(/%2C|%2F|%3A/g, decodeURIComponent);
  return `#/${screen}${text && "?"}${text}`;
}

/** Change a part of the address, without a new entry in the history. */
export function amend(changes) {
  history.replaceState(null, "", link({ ...address(), ...changes }));
  redraw();
}

/** While drawing, write what a default stands for into the address, so that it keeps its meaning. */
export function pin(values) {
  const pinned = link({ ...address(), ...values });
  if (pinned !== link(address())) history.replaceState(null, "", pinned);
}
