// The page is drawn anew from the state after every change. Drawing may ask for data.

import { get, url } from "./http.js";

const requests = new Map();
let draw, used, isDue;

export function drawWith(painter) {
  draw = painter;
  redraw();
}

export function redraw() {
  if (isDue) return;
  isDue = true;
  queueMicrotask(() => {
    isDue = false;
    used = new Set();
    draw();
    for (const [key, request] of requests) {
      if (used.has(key)) continue;
      request.stop.abort();
      requests.delete(key);
    }
  });
}

/**
 * Return {value}, {error, retry}, or neither while the reply is awaited. It is kept for as long as
 * every drawing asks for it with the same `revision`.
 */
export function fetched(path, query, revision) {
  const key = JSON.stringify([url(path, query), revision]);
  used.add(key);
  if (!requests.has(key)) {
    const retry = () => requests.delete(key) && redraw();
    const request = { stop: new AbortController(), retry };
    requests.set(key, request);
    get(path, query, request.stop.signal)
      .then((value) => (request.value = value))
      .catch((error) => (request.error = error))
      .then(redraw);
  }
  return requests.get(key);
}
