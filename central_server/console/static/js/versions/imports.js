// The imports that run or have failed. The central knows them, so they outlast the page.

import { h } from "../dom.js";
import { redraw } from "../drawing.js";
import { live } from "../live.js";
import { button, notice, progress } from "../widgets.js";
import { ago, sentence } from "../words.js";

const DISMISSED = "dismissed imports";

/** Those of a graph that does not exist yet have no page of their own, and so show on all. */
export function importNotices() {
  const isHere = ({ graph }) => graph === live.graph || !Object.hasOwn(live.session.graphs, graph);
  return live.imports
    .filter((job) => isHere(job) && !dismissed().includes(job.id))
    .map((job) => (job.problem ? failed(job) : running(job)));
}

function named({ graph, version }) {
  return graph === live.graph ? version : `${version} into the new graph ${graph}`;
}

function running(job) {
  const doing = h("p", `${sentence(job.step ?? "waiting")} · started by ${job.account}`);
  return notice("busy", `Importing ${named(job)}`, doing, progress("Import", job.share));
}

function failed(job) {
  return notice(
    "bad",
    `The import of ${named(job)} failed`,
    h("p", sentence(job.problem.message)),
    h("span.muted", `Started by ${job.account} ${ago(job.started)}.`),
    button("Dismiss", () => dismiss(job.id)),
  );
}

function dismissed() {
  return localStorage.getItem(DISMISSED)?.split(" ") ?? [];
}

function dismiss(id) {
  const known = dismissed().filter((other) => live.imports.some((job) => job.id === other));
  localStorage.setItem(DISMISSED, [...known, id].join(" "));
  redraw();
}
