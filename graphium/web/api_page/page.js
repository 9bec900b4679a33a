// Stands between Swagger UI and the server. Swagger reads and colours a whole reply before it shows
// any, so a graph would freeze the tab, and a stream of events would never appear.
{
  const MAX_BYTES = 50_000;
  const STREAM_TIME = 2000;
  const plainFetch = window.fetch;

  window.fetch = async (address, options) => {
    const reply = await plainFetch(address, options);
    if (String(address).endsWith("/openapi.json")) return reply.ok ? withOwnGraph(reply) : reply;
    const isText = /json|^text\//.test(reply.headers.get("Content-Type"));
    return isText && reply.body ? shortened(reply) : reply;
  };

  /** Let the examples name a graph that this account can read. */
  async function withOwnGraph(reply) {
    const description = await reply.json();
    const graphs = await plainFetch(new URL("status", reply.url))
      .then(async (status) => (await status.json()).graphStatuses ?? [])
      .catch(() => []);
    const own = graphs.find((each) => each.versionCurrentlyActive) ?? graphs[0];
    const version = own?.versionCurrentlyActive ? "current" : own?.versionLastImported;
    const names = { graph: own?.graph, version, old: version, new: own?.versionLastImported };
    for (const { parameters = [] } of Object.values(description.paths).flatMap(Object.values)) {
      for (const each of parameters) each.example &&= names[each.name] ?? each.example;
    }
    return copyOf(reply, JSON.stringify(description));
  }

  async function shortened(reply) {
    const reader = reply.body.getReader();
    const chunks = [];
    let size = 0;
    let note;
    const stop = (why) => ((note = why), reader.cancel());
    if (reply.headers.get("Content-Type").startsWith("text/event-stream")) {
      setTimeout(stop, STREAM_TIME, "These are the first events. The stream goes on.");
    }
    for (let part; !(part = await reader.read()).done; ) {
      chunks.push(part.value);
      size += part.value.length;
      if (size > MAX_BYTES) stop("This is only the start. Ask for less, or use the curl command.");
    }
    const body = new Blob(chunks);
    if (!note) return copyOf(reply, body);
    const headers = new Headers(reply.headers);
    headers.set("Content-Type", "text/plain"); // it is no longer whole JSON
    headers.delete("Content-Disposition");
    return copyOf(reply, new Blob([`${note}\n\n`, body.slice(0, MAX_BYTES)]), headers);
  }

  function copyOf({ status, statusText, url, headers: own }, body, headers = own) {
    const copy = new Response(body, { status, statusText, headers });
    return Object.defineProperty(copy, "url", { value: url });
  }
}
