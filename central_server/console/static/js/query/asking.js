// Sending queries. Ids of 64 bits keep their digits, in the variables and in the answer.

import { textOf, url } from "../http.js";

export function askGraphql(path, query, variables, signal) {
  return ask(`graphql/${path}`, "application/json", JSON.stringify({ query, variables }), signal);
}

export function askDialect(path, query, signal) {
  return ask(`query/${path}`, "text/plain", query, signal);
}

/** Parse JSON so that it is written again with the same digits. */
export function exactly(text) {
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (key, value, { source } = {}) =>
    source && isRounded(value) ? JSON.rawJSON(source) : value,
  );
}

/** Unlike a list, null, or a number that `exactly` has kept. */
export function isObject(value) {
  return value != null && Object.getPrototypeOf(value) === Object.prototype;
}

async function ask(path, type, body, signal) {
  const headers = { "Content-Type": type };
  const text = await textOf(url(path), { method: "POST", headers, body, signal });
  if (!text.startsWith("{")) throw new Error("the reply is not the central's answer");
  return exactly(text);
}
