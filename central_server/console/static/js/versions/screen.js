// The versions of a graph on a timeline, and one of them in full.

import { removeGraph, removeVersion } from "../actions.js";
import { link } from "../address.js";
import { h } from "../dom.js";
import { fetched } from "../drawing.js";
import { memberList, membersOf, unswitched } from "../fleet/status.js";
import { url, versionPath } from "../http.js";
import { currentVersion, isRdf, live, mayOperate } from "../live.js";
import { rollout } from "../rollout.js";
import { activate, busyObstacle, publish, repair, rollbackAction } from "../switching.js";
import { actions, badge, command, empty, facts } from "../widgets.js";
import { counted, moment, number } from "../words.js";
import { assessment, checksCard, failuresOf, lastAssessment, overall } from "./checks.js";
import { layersCard } from "./layers.js";
import { reportCard } from "./report.js";
import { updatesCard } from "./updates.js";
import { uploadVersion } from "./upload.js";

const STATES = {
  INITIAL: ["plain", "Imported"],
  PUBLISH: ["busy", "Publishing"],
  PUBLISH_FAILED: ["bad", "Publishing failed"],
  SYNCHRONIZED: ["busy", "Published"],
  ACTIVATING: ["busy", "Activating"],
  ACTIVE: ["plain", "Was current"],
  DELETED: ["plain", "Deleted"],
};

export function versionsScreen(place) {
  const versions = live.versions.toReversed();
  const chosen = versions.find((each) => !place.version || each.version === place.version);
  const waiting = versions.find((each) => each.state === "INITIAL");
  const checks = (each) => {
    if (!live.fleet || isRdf(each) || each.state === "DELETED") return null;
    // Comparing takes a while on a large graph, so not all unpublished versions are asked about.
    if (each.state !== "INITIAL" || each === waiting || each === chosen) return assessment(each);
    const last = lastAssessment(each.version);
    return last.value && failuresOf(last.value).length ? last : null;
  };
  return h(
    ".page",
    { "data-key": "versions" },
    h("header", h("h1", "Versions"), mayOperate() && actions(graphActions())),
    rollout(),
    versions.length
      ? h(
          ".versions",
          h(
            "ol.timeline",
            { "aria-label": "Versions, newest first" },
            versions.map((each) => entry(each, each === chosen, checks(each))),
          ),
          chosen
            ? details(chosen, checks(chosen))
            : empty(`${place.graph} has no version ${place.version}`),
        )
      : noVersions(),
    live.fleet && [updatesCard(), layersCard()],
  );
}

function graphActions() {
  const isImporting = live.imports.some((job) => job.graph === live.graph && !job.problem);
  const obstacle = membersOf(live.fleet).length
    ? "it has members, whose satellites must unsubscribe first"
    : isImporting && "an import is running";
  return [
    { text: "Delete graph", run: removeGraph, obstacle },
    { text: "Upload a version", run: uploadVersion, look: "primary" },
  ];
}

function state({ version, state }) {
  if (version !== currentVersion()) return STATES[state];
  if (live.fleet?.diverged) return ["warn", "Current on the central"];
  const members = live.fleet ? unswitched(live.fleet) : [];
  const isBehind = members.some(({ consumers }) => consumers.some((each) => each.behind));
  return isBehind ? ["warn", "Current, but not everywhere"] : ["good", "Current"];
}

function canaries({ version }) {
  const groups = version === currentVersion() ? [] : (live.fleet?.groups ?? []);
  return groups
    .filter((group) => group.current === version)
    .map((group) => badge("warn", `Current in ${group.name}`));
}

function entry(metadata, isChosen, checks) {
  const { version, storageTimestamp, segmentsCount } = metadata;
  const size = isRdf(metadata) ? "RDF" : counted(segmentsCount, "segment");
  const href = link({ screen: "versions", graph: live.graph, version });
  return h(
    `li.entry.${state(metadata)[0]}`,
    { "data-key": version },
    h(
      "a",
      { href, "aria-current": isChosen && "true" },
      h(metadata.state === "DELETED" ? "s" : "strong", version),
      badge(...state(metadata)),
      canaries(metadata),
      checks && checks.value && overall(checks.value),
      h("small", `${moment(storageTimestamp)} · ${size}`),
    ),
  );
}

function details(metadata, checks) {
  const { version, validFrom, validTo } = metadata;
  const isKept = metadata.state !== "DELETED";
  const [screen, title] = isRdf(metadata) ? ["query", "Query"] : ["map", "Map"];
  const href = link({ screen, graph: live.graph, version });
  return h(
    "article.version",
    { "data-key": version },
    h(
      "section.card",
      h(
        "header",
        h("h2", version),
        badge(...state(metadata)),
        isKept &&
          actions([{ text: title, href }, ...(mayOperate() ? versionActions(version) : [])]),
      ),
      metadata.description && h("p", metadata.description),
      failures(version),
      facts([
        [
          "Imported",
          moment(metadata.storageTimestamp) + (metadata.creator ? ` by ${metadata.creator}` : ""),
        ],
        ["Valid", `From ${moment(validFrom)}` + (validTo ? ` to ${moment(validTo)}` : "")],
        [
          "Size",
          !isRdf(metadata) &&
            `${number(metadata.segmentsCount)} segments, ${number(metadata.connectionsCount)} turns`,
        ],
        ["Source", metadata.originUrl ?? metadata.source],
        ["Attachments", isKept && attachments(metadata)],
        ...tagFacts(metadata.tags),
      ]),
    ),
    checks && checksCard(version, checks),
    isKept && reportCard(metadata),
  );
}

/** Those that `graphium update` sets are put in words. */
function tagFacts(tags) {
  if (!tags.sourceFingerprint) return Object.entries(tags);
  const { source, sourceTime, sourceFingerprint, sourceLocationHash, ...own } = tags;
  return [
    ["Fetched from", source],
    ["Map as of", Date.parse(sourceTime) ? moment(sourceTime) : sourceTime],
    ["Fingerprint", sourceFingerprint],
    ...Object.entries(own),
  ];
}

function versionActions(version) {
  const { current, groups, diverged, states } = live.fleet;
  const isEverywhere = [live.fleet, ...groups].every((each) => each.current === version);
  const isPublished =
    !["INITIAL", "PUBLISH_FAILED"].includes(states[version]) &&
    groups.every((group) => group.published.includes(version));
  const activation = {
    text: "Activate",
    run: () => activate(version),
    obstacle: isEverywhere ? "it is current" : busyObstacle(),
  };
  const repairing = { text: "Repair with it", run: () => repair(version) };
  return [
    { text: "Delete", run: () => removeVersion(version), obstacle: useOf(version) },
    {
      text: "Publish",
      run: () => publish(version),
      obstacle: diverged ? busyObstacle() : isPublished && "it is published to all groups",
    },
    version === current && rollbackAction(),
    { ...(diverged ? repairing : activation), look: "primary" },
  ];
}

function useOf(version) {
  const { current, groups, activation } = live.fleet;
  if (current === version) return "it is current";
  if (activation?.version === version) return "it is being activated";
  const group = groups.find((each) => each.current === version);
  return group && `it is current in ${group.name}`;
}

function attachments({ version, id }) {
  const path = `attachments/${versionPath(live.graph, version)}`;
  const anchor = ({ name, size }) =>
    h(
      "p",
      h("a", { href: url(`${path}/${name}`), download: name }, name),
      h("small", ` ${number(size / 1e6, 1)} MB`),
    );
  const files = fetched(path, {}, id).value;
  return files?.length > 0 && files.map(anchor);
}

function failures(version) {
  const members = live.fleet ? membersOf(live.fleet) : [];
  const failing = members.filter((member) => Object.hasOwn(member.errors, version));
  const list = memberList(failing, (member) => `cannot get it: ${member.errors[version]}`);
  return list && h(".problem", list);
}

function noVersions() {
  const example = command(`graphium import andorra.osm.pbf --graph ${live.graph} --version v1`);
  return empty(
    "No versions yet",
    h("p", "Each import of a map appears here."),
    mayOperate() && example,
  );
}
