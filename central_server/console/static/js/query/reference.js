// What can be asked: GraphQL's schema, or the predicates of RDF.

import { amend } from "../address.js";
import { h } from "../dom.js";
import { awaited, fetched } from "../drawing.js";
import { button, field, loaded, table } from "../widgets.js";
import { counted, number } from "../words.js";
import { askGraphql } from "./asking.js";

const MAX_LISTED = 100;
const TYPE = `type { ${"kind name ofType { ".repeat(5)} name ${"}".repeat(5)} }`;
const INTROSPECTION = `{ __schema { types {
  name description fields { name description ${TYPE} args { name ${TYPE} } } } } }`;

/** All versions have the same. */
export function schema({ path }) {
  const request = awaited("schema", (signal) => askGraphql(path, INTROSPECTION, null, signal));
  const content = loaded(request, ({ data }) => types(data.__schema.types));
  return h("section.schema.card", h("h2", "Schema"), content);
}

/** `onChoice` gets a query that shows a predicate. */
export function predicates({ path, metadata, predicate: wanted = "" }, onChoice) {
  const row = ({ name, triples, example }) => {
    const query = `{\n  me(_xid_: ${quoted(example)}) {\n    ${quoted(name)}\n  }\n}`;
    return [button(name, () => onChoice(query), { look: "quiet" }), number(triples)];
  };
  const list = (all) => {
    const found = all.filter(({ name }) => name.toLowerCase().includes(wanted.toLowerCase()));
    const cut = found.length > MAX_LISTED ? `, of which ${MAX_LISTED} are shown` : "";
    return [
      table(["Predicate", "Triples>"], found.slice(0, MAX_LISTED).map(row)),
      h("small", `${counted(found.length, "predicate")}${cut}.`),
    ];
  };
  const oninput = (event) => amend({ predicate: event.target.value });
  return h(
    "section.predicates.card",
    { "aria-label": "Predicates" },
    h("h2", "Predicates"),
    field("Find a predicate", h("input", { type: "search", value: wanted, oninput })),
    loaded(fetched(`query/${path}/predicates`, {}, metadata.id), list),
  );
}

function quoted(name) {
  if (/^[\w./-]+$/.test(name)) return name;
  return name.includes('"') ? `<${name}>` : `"${name}"`;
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
