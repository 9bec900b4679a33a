// An editor for queries: GraphQL on roads, and DGraph's dialect on RDF.

import { amend, link, pin } from "../address.js";
import { h, patch } from "../dom.js";
import { redraw } from "../drawing.js";
import { versionPath } from "../http.js";
import { currentVersion, isRdf, live } from "../live.js";
import { button, choice, empty, field, notice } from "../widgets.js";
import { sentence } from "../words.js";
import { answer } from "./answer.js";
import { askDialect, askGraphql, exactly } from "./asking.js";
import { predicates, schema } from "./reference.js";

const TYPING_PAUSE = 300; // browsers limit how often the address may change
const ON_ROADS = `{
  version
  box(west: -180, south: -90, east: 180, north: 90, first: 2) {
    id
    name
    surface: tag(key: "surface")
    turns {
      access
      to { id name }
    }
  }
}`;
const ON_RDF = `# Choose a predicate below for an example.
{
  me(_xid_: ID) {
    _xid_
  }
}`;

/** By graph: {query, variables, run}. They outlast a change of screen. */
const drafts = new Map();

// These stay on the page, since a map in the answer must not be moved by each drawing.
const page = h(".page", { "data-key": "query" });
const columns = h(".query");
const answerCard = h("section.answer.card", { "aria-label": "Answer" });

export function queryScreen(place) {
  const versions = live.versions.filter((each) => each.state !== "DELETED");
  const version = place.version ?? currentVersion() ?? versions.at(-1)?.version;
  const metadata = versions.find((each) => each.version === version);
  if (!metadata) {
    const href = link({ screen: "versions", graph: place.graph });
    const title = place.version ? `${place.graph} has no version ${version}` : "Nothing to ask yet";
    return h(".page", empty(title, h("a.button", { href }, "Go to the versions")));
  }
  const rdf = isRdf(metadata);
  const scene = { ...place, version, metadata, rdf, path: versionPath(place.graph, version) };
  const draft = draftFor(scene);
  const tryOut = (query) => (replaceText(draft, query, ""), start(draft, scene));

  answerCard.dataset.result = draft.run?.ms ?? "";
  patch(answerCard, outcome(draft, scene));
  patch(columns, editor(draft, scene, versions), answerCard);
  patch(
    page,
    h("header", h("h1", "Query"), h("span.muted", rdf ? "DGraph's dialect" : "GraphQL")),
    columns,
    rdf ? predicates(scene, tryOut) : schema(scene),
  );
  return page;
}

/** The address follows what is typed, and the editor follows an address that someone has sent. */
function draftFor({ graph, version, metadata, rdf, query, variables = "" }) {
  if (!drafts.has(graph)) {
    drafts.set(graph, { query: rdf ? ON_RDF : ON_ROADS, variables: "", key: graph });
  }
  const draft = drafts.get(graph);
  if (query && query + variables !== draft.shared) replaceText(draft, query, variables);
  if (draft.run?.versionId !== metadata.id) forgetRun(draft);
  draft.shared = draft.query + draft.variables;
  pin({ version, ...(draft.isTyped && { query: draft.query, variables: draft.variables }) });
  return draft;
}

function replaceText(draft, query, variables) {
  Object.assign(draft, { query, variables, isTyped: true, key: Math.random() });
  forgetRun(draft);
}

function forgetRun(draft) {
  draft.run?.stop.abort();
  draft.run = null;
}

function editor(draft, scene, versions) {
  const onsubmit = (event) => (event.preventDefault(), start(draft, scene));
  const options = versions.map((each) => [each.version, each.version]).reverse();
  return h(
    "form.editor.card",
    { onsubmit },
    choice("Version", options, scene.version, (version) => amend({ version })),
    field("Query", area(draft, "query", "Query", 14)),
    !scene.rdf && field("Variables", area(draft, "variables", "Variables", 2), "As a JSON object."),
    h(".actions", h("small", "Ctrl + Enter"), h("button.button.primary", "Run")),
  );
}

function area(draft, name, label, rows) {
  function oninput(event) {
    Object.assign(draft, { [name]: event.target.value, isTyped: true });
    clearTimeout(draft.timer);
    draft.timer = setTimeout(redraw, TYPING_PAUSE);
  }
  const typing = { spellcheck: "false", autocapitalize: "off", wrap: "off" };
  const names = { name, "aria-label": label, "data-key": draft.key };
  return h("textarea", { rows, oninput, ...names, ...typing }, draft[name]);
}

/** A run belongs to one version. It ends with `ms`, and with `value` or `error`. */
async function start(draft, { path, metadata, rdf }) {
  forgetRun(draft);
  const run = (draft.run = { versionId: metadata.id, stop: new AbortController() });
  const began = performance.now();
  redraw();
  try {
    run.value = await (rdf
      ? askDialect(path, draft.query, run.stop.signal)
      : askGraphql(path, draft.query, variablesOf(draft), run.stop.signal));
  } catch (error) {
    run.error = error;
  }
  run.ms = performance.now() - began;
  redraw();
}

function variablesOf(draft) {
  try {
    return exactly(draft.variables.trim() || "null");
  } catch (error) {
    throw new Error(`the variables are not JSON: ${error.message}`);
  }
}

function outcome(draft, scene) {
  const { run } = draft;
  const status = (...content) => h(".status", { role: "status" }, content);
  if (!run) return status(h("p.muted", `Run the query to see its answer on ${scene.version}.`));
  if (run.value) return answer(run, scene, status);
  if (run.error) return status(problemsOf(run.error).map(problem));
  const stop = button("Stop", () => (forgetRun(draft), redraw()));
  return [status(h("p.waiting", "Running…")), stop];
}

/** GraphQL may list several. What else a reply holds may be from a proxy, and have any form. */
function problemsOf(error) {
  const { errors, exception } = error.body ?? {};
  return exception && Array.isArray(errors) ? errors : [error];
}

function problem({ message, locations }) {
  const at = locations?.[0] ?? message.match(/line (?<line>\d+), column (?<column>\d+)/)?.groups;
  const show = at && button(`Line ${at.line}, column ${at.column}`, () => point(at));
  return notice("bad", sentence(message), show);
}

/** Select the word at a position of the query. At the end there is none. */
function point({ line, column }) {
  const editor = document.querySelector(".editor [name=query]");
  const lines = editor.value.split("\n");
  const indent = [...(lines[line - 1] ?? "")].slice(0, column - 1).join("");
  const start = [...lines.slice(0, line - 1), indent].join("\n").length;
  const [word] = editor.value.slice(start).match(/^\w+|^.?/u);
  editor.setSelectionRange(start, start + word.length);
  editor.focus();
}

addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.closest?.("form.editor")?.requestSubmit();
});
