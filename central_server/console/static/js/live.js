// Keeping up with the central. Events tell of versions and layers; members' progress is polled.

import { address } from "./address.js";
import { redraw } from "./drawing.js";
import { get, graphPath, url } from "./http.js";

const BUSY_PAUSE = 500;
const IDLE_PAUSE = 3000;

/** `fleet` is null for a view whose graph the account may not read. */
export const live = {
  session: null,
  graph: null,
  versions: [],
  fleet: null,
  jobs: [],
  error: null,
};

/** By graph and then by layer, the number of the last write. */
const writes = new Map();
let events, timer;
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
  if (document.hidden) return events?.close();
  const news = await look().catch((error) => ({ error }));
  if (turn !== newest) return;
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
  return address().graph ?? graphNames(session)[0] ?? null;
}

export function mayOperate() {
  return live.session.account.role === "operator" && (!live.graph || live.fleet !== null);
}

export function mayEdit() {
  return ["editor", "operator"].includes(live.session.account.role) && live.fleet !== null;
}

/** A text that changes with each write to some layers of the graph, or without names to any. */
export function layerWrites(...names) {
  const all = [...(writes.get(live.graph) ?? [])];
  return String(names.length ? all.filter(([name]) => names.includes(name)) : all);
}

export function currentVersion() {
  if (live.fleet) return live.fleet.current;
  return live.versions.findLast((each) => each.state === "ACTIVE" && !each.validTo)?.version;
}

export function isRdf(metadata) {
  return metadata.type === "rdf";
}

async function look() {
  const session = await get("session");
  const graph = wantedGraph(session);
  const news = { session, graph, versions: [], fleet: null, jobs: [], error: null };
  if (!Object.hasOwn(session.graphs, graph)) return news;
  const isWhole = session.graphs[graph] === graph;
  [news.versions, news.fleet, news.jobs] = await Promise.all([
    get(`metadata/${graphPath(graph)}/versions`),
    isWhole ? get(`${graphPath(graph)}/fleet`) : null,
    get(`${graphPath(graph)}/jobs`),
  ]);
  return news;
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
  return !live.error && (live.jobs.length || live.fleet?.activation || members.some(isMoving));
}
