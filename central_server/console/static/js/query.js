// An editor for queries: GraphQL on roads, with its schema beside it, and DGraph's dialect on RDF.

import { amend, link, pin } from "./address.js";
import { h } from "./dom.js";
import { redraw } from "./drawing.js";
import { url, versionPath } from "./http.js";
import { currentVersion, isRdf, live } from "./live.js";
import { button, choice, empty, field, loaded, notice } from "./widgets.js";
import { number, sentence } from "./words.js";

const MAX_SHOWN = 200_000;
const TYPING_PAUSE = 300; // browsers limit how often the address may change
const TYPE = `type { ${"kind name ofType { ".repeat(5)} name ${"}".repeat(5)} }`;
const INTROSPECTION = `{ __schema { types {
  name description fields { name description ${TYPE} args { name ${TYPE} } } } } }`;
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
const ON_RDF = `{
  me(_xid_: m.06pj8) {
    type.object.name.en
    film.director.film {
      type.object.name.en
    }
  }
}`;

/** By graph: {query, variables, outcome, schema, isRunning}. They outlast a change of screen. */
const drafts = new Map();

export function queryScreen(place) {
  const versions = live.versions.filter((each) => each.state !== "DELETED");
  const name = place.version ?? currentVersion() ?? versions.at(-1)?.version;
  const metadata = versions.find((each) => each.version === name);
  if (!metadata) {
    const href = link({ screen: "versions", graph: place.graph });
    const title = place.version ? `${place.graph} has no version ${name}` : "Nothing to ask yet";
    return h(".page", empty(title, h("a.button", { href }, "Go to the versions")));
  }
  const rdf = isRdf(metadata);
  if (!drafts.has(place.graph)) {
    drafts.set(place.graph, { query: rdf ? ON_RDF : ON_ROADS, variables: "" });
  }
  const draft = drafts.get(place.graph);
  share(draft, place, name);
  const path = `${rdf ? "query" : "graphql"}/${versionPath(place.graph, name)}`;
  const onsubmit = (event) => (event.preventDefault(), run(draft, path, rdf));
  const options = versions.map((each) => [each.version, each.version]).reverse();
  return h(
    ".page",
    { "data-key": `query ${place.graph}` },
    h("header", h("h1", "Query"), h("span.muted", rdf ? "DGraph's dialect" : "GraphQL")),
    h(
      ".query",
      h(
        "form.editor.card",
        { onsubmit },
        choice("Version", options, name, (version) => amend({ version })),
        field("Query", area(draft, "query", "Query", 14)),
        !rdf && field("Variables", area(draft, "variables", "Variables", 2), "As a JSON object."),
        h(
          ".actions",
          h("small", "Ctrl + Enter"),
          h("button.button.primary", { disabled: draft.isRunning }, "Run"),
        ),
      ),
      h(
        "section.answer.card",
        { "aria-label": "Answer", "aria-live": "polite", "data-result": draft.outcome?.ms },
        answer(draft),
      ),
    ),
    !rdf && h("section.schema.card", h("h2", "Schema"), loaded(schema(draft, path), types)),
  );
}

/** The address follows what is typed, and the editor follows an address that someone has sent. */
function share(draft, { query, variables = "" }, version) {
  if (query && query + variables !== draft.shared) {
    Object.assign(draft, { query, variables, outcome: null, isTyped: true, key: Math.random() });
  }
  draft.shared = draft.query + draft.variables;
  pin({ version, ...(draft.isTyped && { query: draft.query, variables: draft.variables }) });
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

async function run(draft, path, rdf) {
  if (draft.isRunning) return;
  const { query } = draft;
  const began = performance.now();
  draft.isRunning = true;
  redraw();
  const outcome = await post(path, () => (rdf ? query : { query, variables: variables(draft) }));
  Object.assign(draft, { isRunning: false, outcome: { ...outcome, ms: performance.now() - began } });
  redraw();
}

function variables(draft) {
  try {
    return exactly(draft.variables.trim() || "null");
  } catch (error) {
    throw new Error(`the variables are not JSON: ${error.message}`);
  }
}

/** Parse JSON so that it is written again with the same digits, as ids of 64 bits need. */
function exactly(text) {
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (key, value, { source } = {}) =>
    source && isRounded(value) ? JSON.rawJSON(source) : value,
  );
}

/** Return {value}, or {problems}: each a message, and perhaps its locations. */
async function post(path, makeBody) {
  try {
    const content = makeBody();
    const isText = typeof content === "string";
    const reply = await fetch(url(path), {
      method: "POST",
      headers: { "Content-Type": isText ? "text/plain" : "application/json" },
      body: isText ? content : JSON.stringify(content),
    }).catch(() => Promise.reject(new Error("the central cannot be reached")));
    const text = await reply.text();
    if (!text.startsWith("{")) throw new Error(`the reply had the status ${reply.status}`);
    const value = exactly(text);
    return reply.ok ? { value } : { problems: value.errors ?? [value] };
  } catch (error) {
    return { problems: [error] };
  }
}

function answer({ outcome, isRunning }) {
  if (isRunning) return h("p.waiting", "Running…");
  if (!outcome) return h("p.muted", "Run the query to see its answer here.");
  if (outcome.problems) return outcome.problems.map(problem);
  outcome.text ??= JSON.stringify(outcome.value, null, 2);
  const cut = outcome.text.length > MAX_SHOWN ? ". Only the start is shown." : "";
  return [
    h("small", `${number(outcome.ms)} ms${cut}`),
    h("pre", { tabindex: 0 }, outcome.text.slice(0, MAX_SHOWN)),
  ];
}

function problem({ message, locations }) {
  const at = locations?.[0] ?? message.match(/line (?<line>\d+), column (?<column>\d+)/)?.groups;
  const show = at && button(`Line ${at.line}, column ${at.column}`, () => point(at));
  return notice("bad", sentence(message), show);
}

/** Select the word at a position of the query. */
function point({ line, column }) {
  const editor = document.querySelector(".editor [name=query]");
  const before = editor.value.split("\n").slice(0, line - 1);
  const start = before.reduce((sum, text) => sum + text.length + 1, column - 1);
  editor.focus();
  editor.setSelectionRange(start, start + editor.value.slice(start).match(/^\w+|./s)?.[0].length);
}

/** In the form that `loaded` takes. All versions have the same. */
function schema(draft, path) {
  if (!draft.schema) {
    const request = (draft.schema = { retry: () => ((draft.schema = null), redraw()) });
    post(path, () => ({ query: INTROSPECTION })).then(({ value, problems }) => {
      Object.assign(request, value ? { value: value.data.__schema.types } : { error: problems[0] });
      redraw();
    });
  }
  return draft.schema;
}

function types(all) {
  const member = ({ name, description, type, args }) => {
    const given = args.map((each) => `${each.name}: ${spelled(each.type)}`).join(", ");
    const signature = h("code", h("strong", name), `${given && `(${given})`}: ${spelled(type)}`);
    return h("li", signature, description && h("small", description));
  };
  const entry = ({ name, description, fields }) =>
    h(
      "details",
      { open: name === "Query" },
      h("summary", name, h("span.muted", ` ${description ?? ""}`)),
      h("ul", fields.map(member)),
    );
  return all.filter((type) => type.fields && !type.name.startsWith("__")).map(entry);
}

function spelled({ kind, name, ofType }) {
  return name ?? (kind === "LIST" ? `[${spelled(ofType)}]` : `${spelled(ofType)}!`);
}

addEventListener("keydown", ({ key, ctrlKey, metaKey, target }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) target.closest?.("form.editor")?.requestSubmit();
});
