// The page is drawn anew from the state after every change. Drawing may ask for data.

import { keepFocus } from "./dom.js";
import { get, url } from "./http.js";

const SLOW = 3000;

const requests = new Map();
const results = new WeakMap();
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
    const restoreFocus = keepFocus();
    draw();
    restoreFocus();
    showResults();
    for (const [key, request] of requests) {
      if (used.has(key)) continue;
      request.stop.abort();
      requests.delete(key);
    }
  });
}

/** What `awaited` returns, for a GET. It is asked anew for another `revision`. */
export function fetched(path, query, revision, freshness) {
  return awaited([url(path, query), revision], (signal) => get(path, query, signal), freshness);
}

/**
 * Return {value}, {error, retry}, or neither while `work` is awaited. That is kept for as long as
 * every drawing asks for it by the same name. With another `freshness` the work is done again, and
 * the old value stands only until it ends. After a few seconds of work, it `isSlow`.
 */
export function awaited(name, work, freshness) {
  const key = JSON.stringify(name);
  used.add(key);
  if (!requests.has(key)) {
    const retry = () => requests.delete(key) && redraw();
    requests.set(key, { stop: new AbortController(), retry, freshness: Symbol("never asked") });
  }
  const request = requests.get(key);
  if (request.freshness !== freshness && !request.isRunning) {
    Object.assign(request, { freshness, isRunning: true, isSlow: false });
    const timer = setTimeout(() => ((request.isSlow = true), redraw()), SLOW);
    work(request.stop.signal)
      .then((value) => Object.assign(request, { value, error: null }))
      .catch((error) => Object.assign(request, { value: null, error }))
      .then(() => ((request.isRunning = false), clearTimeout(timer), redraw()));
  }
  return request;
}

/** Scroll to each element whose `data-result` is new, as on a phone it may be off the screen. */
function showResults() {
  for (const element of document.querySelectorAll("[data-result]")) {
    if (results.get(element) === element.dataset.result) continue;
    results.set(element, element.dataset.result);
    if (element.dataset.result) element.scrollIntoView({ block: "nearest" });
  }
}
