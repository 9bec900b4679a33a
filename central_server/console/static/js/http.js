// Requests to the central. The browser adds the session's cookie.

// Made of parts, since the page's own address may hold a password.
const ROOT = new URL("api/", location.origin + location.pathname).href;
const UNREACHABLE = "the central cannot be reached";
// With this header, a refusal does not make the browser ask for a password itself.
const OWN = { "X-Requested-With": "console" };
const OUTAGES = [0, 502, 503, 504];
const RETRY_PAUSE = 500;
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** The milliseconds by which `now` may be wrong. */
export const CLOCK_ERROR = 5000;

let skew = 0;

export class Refusal extends Error {
  constructor(status, message, body) {
    super(message);
    this.status = status;
    this.body = body;
  }
}

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return ROOT + path + (given.length ? `?${new URLSearchParams(given)}` : "");
}

export function graphPath(graph) {
  return `graphs/${encodeURIComponent(graph)}`;
}

export function versionPath(graph, version) {
  return `${graphPath(graph)}/versions/${encodeURIComponent(version)}`;
}

export function get(path, query, signal) {
  return send("GET", path, query, signal);
}

/** A body is a file, or else is sent as JSON. */
export function post(path, query, body, signal) {
  return send("POST", path, query, signal, body instanceof Blob ? body : json(body));
}

export function put(path, body) {
  return send("PUT", path, {}, null, json(body));
}

export async function send(method, path, query, signal, body) {
  return parse(await textOf(url(path, query), { method, signal, body }));
}

export function beginSession(name, password) {
  const bytes = new TextEncoder().encode(`${name}:${password}`);
  const headers = { Authorization: `Basic ${btoa(String.fromCodePoint(...bytes))}` };
  return textOf(url("session"), { method: "POST", headers });
}

/** Takes what `fetch` does. Returns the body of a success, and throws a Refusal otherwise. */
export async function textOf(address, { headers, ...options }) {
  let reply, text;
  try {
    reply = await fetch(address, {
      ...options,
      headers: { ...OWN, ...headers },
      cache: "no-store",
    });
    text = await reply.text();
  } catch {
    throw new Refusal(0, UNREACHABLE);
  }
  skew = Date.parse(reply.headers.get("Date")) - Date.now();
  return accepted(reply.status, text);
}

/** Unlike fetch, this tells how much has been sent. */
export function upload(path, query, form, signal, onShare) {
  const request = new XMLHttpRequest();
  request.open("POST", url(path, query));
  for (const header of Object.entries(OWN)) request.setRequestHeader(...header);
  request.upload.onprogress = (event) => onShare(event.loaded / event.total);
  signal.addEventListener("abort", () => request.abort());
  request.send(form);
  return new Promise((resolve) => (request.onloadend = resolve)).then(() =>
    parse(accepted(request.status, request.responseText)),
  );
}

/** Wait for a job's end, and throw its problem if it has one. */
export async function follow(job, onStep = () => {}) {
  const path = `${graphPath(job.graph)}/jobs/${job.id}`;
  while (job.state === "running") {
    onStep(job);
    job = await patiently(() => get(path, { wait: 0.5 })).catch((error) => {
      throw new Refusal(
        error.status,
        `the outcome of the ${job.kind} is unknown: ${error.message}`,
      );
    });
  }
  if (job.problem) throw new Refusal(0, job.problem.message, job.problem);
  return job;
}

/** Repeat a read until its result is final. It outlasts a restart of the central. */
export async function patiently(read, isFinal = () => true) {
  for (;;) {
    try {
      const result = await read();
      if (isFinal(result)) return result;
    } catch (error) {
      if (!OUTAGES.includes(error.status)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_PAUSE));
  }
}

/** The central's time, since this machine's clock may be wrong. */
export function now() {
  return Date.now() + (Math.abs(skew) > CLOCK_ERROR ? skew : 0);
}

function json(value) {
  return new Blob([JSON.stringify(value)], { type: "application/json" });
}

function accepted(status, text) {
  if (status >= 200 && status < 300) return text;
  let body;
  try {
    body = JSON.parse(text);
  } catch {
    // A proxy's page.
  }
  const unexplained = status ? `the reply had the status ${status}` : UNREACHABLE;
  const isExplained = body?.message && typeof body.message === "string";
  throw new Refusal(status, isExplained ? body.message : unexplained, body);
}

/** Whole numbers that JavaScript would round, such as ids of 64 bits, become strings. */
function parse(text) {
  if (!text) return null;
  const exact = (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token);
  return JSON.parse(/\d{16}/.test(text) ? text.replace(TOKENS, exact) : text);
}
