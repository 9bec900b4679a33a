// Keeping up with the central. Events tell of versions and layers; members' progress is polled.

import { address } from "./address.js";
import { redraw } from "./drawing.js";
import { Refusal, get, graphPath, now, url } from "./http.js";

const BUSY_PAUSE = 500;
const IDLE_PAUSE = 3000;
/** After the first, the screen is known to be stale. After the second, the central is asked anew. */
const [LATE, GIVEN_UP] = [4000, 30_000];

/**
 * `fleet` is null for a view whose graph the account may not read. While there is an `error`, the
 * rest is as it was at the time `heard`.
 */
export const live = {
  session: null,
  graph: null,
  versions: [],
  fleet: null,
  imports: [],
  error: null,
  heard: null,
};

/** By graph and then by layer, the number of the last write. */
const writes = new Map();
let events, timer, lateness;
let newest = 0;

export function startLive() {
  document.addEventListener("visibilitychange", refresh);
  refresh();
}

/** A hidden page asks for nothing, and leaves the browser's few connections to others. */
export async function refresh() {
  const turn = ++newest;
  const began = performance.now();
  clearTimeout(timer);
  if (document.hidden) {
    lateness = clearTimeout(lateness);
    return events?.close();
  }
  lateness ??= setTimeout(markStale, LATE);
  const news = await look(AbortSignal.timeout(GIVEN_UP)).catch((error) => ({ error }));
  if (turn !== newest) return;
  lateness = clearTimeout(lateness);
  Object.assign(live, news);
  redraw();
  if ([401, 429].includes(live.error?.status)) return events?.close(); // or it would ask again
  if (!live.error) listen();
  const pause = isBusy() ? BUSY_PAUSE : IDLE_PAUSE;
  timer = setTimeout(refresh, Math.max(pause, Math.min(2 * (performance.now() - began), 20_000)));
}

/** The graphs, and the views of which the account knows no graph. */
export function graphNames({ graphs }) {
  return Object.keys(graphs).filter((name) => graphs[name] === name || !graphs[graphs[name]]);
}

export function wantedGraph(session) {
  const names = graphNames(session);
  return address().graph ?? session.inUse.find((name) => names.includes(name)) ?? names[0] ?? null;
}

export function mayOperate() {
  return live.session.account.role === "operator" && (!live.graph || live.fleet !== null);
}

export function mayEdit() {
  return ["editor", "operator"].includes(live.session.account.role);
}

/** A text that changes with each write to some layers of the graph, or without names to any. */
export function layerWrites(...names) {
  const all = [...(writes.get(live.graph) ?? [])];
  return String(names.length ? all.filter(([name]) => names.includes(name)) : all);
}

export function layerNames() {
  const all = [...(writes.get(live.graph) ?? [])];
  return all.flatMap(([name, write]) => (write == null ? [] : name)).sort();
}

export function viewNames() {
  const { graphs } = live.session;
  return Object.keys(graphs).filter((name) => name !== live.graph && graphs[name] === live.graph);
}

export function currentVersion() {
  if (live.fleet) return live.fleet.current;
  return live.versions.findLast((each) => each.state === "ACTIVE" && !each.validTo)?.version;
}

export function isRdf(metadata) {
  return metadata.type === "rdf";
}

async function look(signal) {
  const read = (path) => get(path, {}, signal);
  const session = await read("session");
  const graph = wantedGraph(session);
  const exists = Object.hasOwn(session.graphs, graph);
  const [imports, versions, fleet] = await Promise.all([
    read("imports"),
    exists ? read(`metadata/${graphPath(graph)}/versions`) : [],
    exists && session.graphs[graph] === graph ? read(`${graphPath(graph)}/fleet`) : null,
  ]);
  return { session, graph, imports, versions, fleet, error: null, heard: now() };
}

/** A central that is frozen, or behind a dead link, gives no error by itself. */
function markStale() {
  live.error ??= new Refusal(0, "the central does not answer");
  redraw();
}

function listen() {
  if (events && events.readyState !== EventSource.CLOSED) return;
  events = new EventSource(url("events", { layers: true }));
  let soon;
  const wake = () => (soon ??= setTimeout(() => ((soon = null), refresh()), 100));
  for (const name of ["version", "current"]) events.addEventListener(name, wake);
  events.addEventListener("open", () => writes.clear()); // they are all told again
  events.addEventListener("layer", ({ data }) => {
    const { graph, layer, write } = JSON.parse(data);
    writes.set(graph, (writes.get(graph) ?? new Map()).set(layer, write));
    redraw();
  });
}

function isBusy() {
  const members = live.fleet?.groups.flatMap((group) => group.members) ?? [];
  const isMoving = (member) => !member.silent && (member.activity || !member.upToDate);
  const isImporting = live.imports.some((job) => job.state === "running");
  return !live.error && (isImporting || live.fleet?.activation || members.some(isMoving));
}
