// Importing a version from files on the user's machine.

import { link } from "../address.js";
import { ask, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { follow, upload, versionPath } from "../http.js";
import { graphNames, live, refresh } from "../live.js";
import { field, nameInput, notice, progress } from "../widgets.js";
import { sentence } from "../words.js";

const FORMATS = "OpenStreetMap, Graphium JSON, GeoParquet or RDF. Several files make one version.";

export function uploadVersion() {
  const today = new Date().toISOString().slice(0, 10);
  ask({
    title: "Upload a version",
    content: (values) => [
      field(
        "Files",
        h("input", { type: "file", name: "file", multiple: true, required: true }),
        FORMATS,
      ),
      h(
        ".pair",
        field("Graph", nameInput("graph", live.graph)),
        field("Version", nameInput("version", today)),
      ),
      isNew(values.get("graph")) && announcement(values.get("graph")),
      field("Description", h("input", { name: "description", placeholder: "Optional" })),
      h(
        "label.tick",
        h("input", { type: "checkbox", name: "overwrite" }),
        "Replace an unpublished version of this name",
      ),
    ],
    action: (values) => (isNew(values.get("graph")) ? "Make the graph and upload" : "Upload"),
    run,
  });
}

function isNew(graph) {
  return Boolean(graph) && !Object.hasOwn(live.session.graphs, graph);
}

function announcement(graph) {
  const others = graphNames(live.session).join(", ");
  const text =
    others && h("p", `For a new version of a graph that exists, give its name: ${others}.`);
  return h("", { role: "status" }, notice("warn", `This makes a new graph named ${graph}`, text));
}

async function run(values, show, closed) {
  const { graph, version, description, overwrite } = Object.fromEntries(values);
  const form = new FormData();
  if (description) form.append("description", description);
  for (const file of values.getAll("file")) form.append("file", file);
  const showStep = (step, share) => show(h("p", step), progress(step, share));
  const query = { overrideIfExists: Boolean(overwrite), wait: false };
  let job;
  try {
    const path = `segments/${versionPath(graph, version)}`;
    job = await upload(path, query, form, closed, (share) => showStep("Uploading", share));
  } catch (error) {
    throw closed.aborted ? new Error("the upload was stopped") : error;
  }
  const stays = "You may close this; the import goes on.";
  await follow(job, ({ step, share }) =>
    showStep(`${sentence(step ?? "waiting")}. ${stays}`, share),
  );
  toast("good", `Version ${version} is imported.`);
  await refresh(); // or the version would be unknown at first
  if (!closed.aborted) location.hash = link({ screen: "versions", graph, version });
}
