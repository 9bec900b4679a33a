// Requests to the central. The browser adds the account.

// Made of parts, since the page's own address may hold a password.
const ROOT = new URL("api/", location.origin + location.pathname).href;
const UNREACHABLE = "the central cannot be reached";
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** The milliseconds by which `now` may be wrong. */
export const CLOCK_ERROR = 5000;

let skew = 0;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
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
  const json = () => new Blob([JSON.stringify(body)], { type: "application/json" });
  return send("POST", path, query, signal, body instanceof Blob ? body : json());
}

export async function send(method, path, query, signal, body) {
  let reply, text;
  try {
    reply = await fetch(url(path, query), { method, signal, body, cache: "no-store" });
    text = await reply.text();
  } catch {
    throw new Refusal(0, UNREACHABLE);
  }
  skew = Date.parse(reply.headers.get("Date")) - Date.now();
  return outcome(reply.status, text);
}

/** Unlike fetch, this tells how much has been sent. */
export function upload(path, query, form, signal, onShare) {
  const request = new XMLHttpRequest();
  request.open("POST", url(path, query));
  request.upload.onprogress = (event) => onShare(event.loaded / event.total);
  signal.addEventListener("abort", () => request.abort());
  request.send(form);
  return new Promise((resolve) => (request.onloadend = resolve)).then(() =>
    outcome(request.status, request.responseText),
  );
}

/** Wait for a job's end, and throw its problem if it has one. */
export async function follow(job, onStep = () => {}) {
  while (job.state === "running") {
    onStep(job);
    job = await get(`${graphPath(job.graph)}/jobs/${job.id}`, { wait: 0.5 });
  }
  if (job.problem) throw new Refusal(0, job.problem.message);
  return job;
}

/** The central's time, since this machine's clock may be wrong. */
export function now() {
  return Date.now() + (Math.abs(skew) > CLOCK_ERROR ? skew : 0);
}

function outcome(status, text) {
  if (status >= 200 && status < 300) return text ? parse(text) : null;
  let message = status ? `the reply had the status ${status}` : UNREACHABLE;
  try {
    message = JSON.parse(text).message ?? message;
  } catch {
    // A proxy's page.
  }
  throw new Refusal(status, message);
}

/** Whole numbers that JavaScript would round, such as ids of 64 bits, become strings. */
function parse(text) {
  const exact = (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token);
  return JSON.parse(/\d{16}/.test(text) ? text.replace(TOKENS, exact) : text);
}
