// A graph through its versions and closures, as a chart and a table.

import { amend } from "./address.js";
import { h } from "./dom.js";
import { awaited } from "./drawing.js";
import { get, graphPath, now } from "./http.js";
import { isRdf, layerWrites, live } from "./live.js";
import { button, choice, command, empty, loaded, table } from "./widgets.js";
import { distance, duration, moment, number, sentence, signed } from "./words.js";

const DAY = 86_400_000;
const AHEAD = 30 * DAY; // a closure that ends in many years would squeeze all else
const REACH =
  "Planned closures show up to 30 days ahead, but those with hours only to the end of today.";
const PERIODS = { all: "All versions", 365: "Last year", 30: "Last 30 days", 7: "Last 7 days" };
const MODES = { car: "Car", truck: "Truck", bus: "Bus", bike: "Bike", pedestrian: "On foot" };
const STREETS_SHOWN = 500;

// Each is [title, analyser, what to take from an answer, decimals].
const MEASURES = {
  length: ["Kilometres of open road", "length", (answer) => answer.total, 1],
  segments: ["Open segments", "length", (answer) => answer.segments, 0],
  parts: ["Parts that are not connected", "components", (answer) => answer.total, 0],
  largest: ["Percent of junctions in the largest part", "components", (a) => 100 * a.proportion, 2],
  degree: ["Segments at a junction", "degree", (answer) => answer.averageDegree, 3],
  cutoff: ["Streets that were cut off"],
};

export function historyScreen(place) {
  const versions = live.versions.filter((each) => each.state !== "DELETED");
  if (!versions.length || versions.some(isRdf)) {
    return h(".page", empty(`${place.graph} has no versions of roads, and so no history`));
  }
  const measure = Object.hasOwn(MEASURES, place.measure) ? place.measure : "length";
  const period = Object.hasOwn(PERIODS, place.period) ? place.period : "all";
  const [title, analyser, valueOf, digits] = MEASURES[measure];
  const start = period === "all" ? null : (Math.floor(now() / DAY) - period) * DAY;
  const mode = !analyser && (Object.hasOwn(MODES, place.mode) ? place.mode : "car");
  const [route, question] = mode ? ["/cutoff", { mode, start }] : ["", { analyser, start }];
  const request = awaited(
    ["history", place.graph, analyser ?? mode, start],
    (signal) => load(place.graph, route, question, signal),
    JSON.stringify([versions, live.fleet?.epoch, layerWrites("closures")]),
  );

  const classes = new Set(request.value?.answers.flatMap((each) => Object.keys(each.classes ?? {})));
  const kind = measure === "length" && classes.has(place.class) ? place.class : "";
  const draw = ({ answers, counting, leftOut }) => {
    if (mode) return h("section.card", h("h2", title), omissions(leftOut), streets(answers));
    if (!answers.length) return empty("No version counts", omissions(leftOut));
    const points = answers
      .filter((answer, at) => !at || answer.time < now() + AHEAD)
      .map((answer, at, all) => ({
        time: answer.time,
        value: kind ? (answer.classes[kind] ?? 0) : valueOf(answer),
        versions: begunBetween(all[at - 1]?.time ?? answer.time - 1, answer.time, counting),
      }));
    const heading = kind ? `${title}: ${kind}` : title;
    return [
      h(
        "section.card",
        h("h2", heading),
        chart(heading, points, digits, start != null),
        h("p.muted", REACH),
      ),
      h("section.card", omissions(leftOut), changes(points, digits, start)),
    ];
  };
  const pick = (name) => (value) => amend({ [name]: value });
  const measures = Object.entries(MEASURES).map(([name, [text]]) => [name, text]);
  const kinds = [["", "All"], ...[...classes].map((name) => [name, name])];
  const options = mode ? `--mode ${mode}` : `--step 1d --analyser ${analyser} --plot history.png`;
  return h(
    ".page",
    { "data-key": "history" },
    h("header", h("h1", "History"), button("Refresh", request.retry)),
    h(
      ".actions",
      choice("Measure", measures, measure, pick("measure")),
      measure === "length" && choice("Class", kinds, kind, pick("class")),
      mode && choice("Mode", Object.entries(MODES), mode, pick("mode")),
      choice("Period", Object.entries(PERIODS), period, pick("period")),
    ),
    loaded(request, draw, "Going through the versions…"),
    command(`graphium history ${place.graph} ${options}`),
  );
}

async function load(graph, route, question, signal) {
  const path = `history/${graphPath(graph)}`;
  const { true: counting = [], false: leftOut = [] } = Object.groupBy(
    await get(`${path}/versions`, {}, signal),
    (each) => !each.leftOut,
  );
  const answers = counting.length ? await get(path + route, question, signal) : [];
  return { counting, leftOut, answers };
}

/** The latest first, and of those that begin together the longest. */
function streets(periods) {
  if (!periods.length) return h("p.muted", "No street was cut off.");
  const lasting = (time) =>
    time < 2 * DAY ? duration(time / 1000) : `${number(time / DAY, 1)} days`;
  const extent = ({ since, until, beganEarlier }) => {
    const plan = since > now() ? " (planned)" : until > now() ? " (partly planned)" : "";
    if (until == null) return plan ? `No end${plan}` : "Not over";
    return `${beganEarlier ? "More than " : ""}${lasting(until - since)}${plan}`;
  };
  const rows = periods
    .toSorted((a, b) => b.since - a.since)
    .slice(0, STREETS_SHOWN)
    .map(({ street, length, since, until, beganEarlier, cause }) => [
      street,
      distance(length),
      beganEarlier ? `Before ${moment(since)}` : moment(since),
      extent({ since, until, beganEarlier }),
      sentence(cause),
    ]);
  const more = periods.length - rows.length;
  return [
    table(["Street", "Length>", "From", "For", "Cause"], rows),
    more > 0 && h("p.muted", `And ${number(more)} more, which the command lists with --json.`),
  ];
}

/** Of versions that begin together, only the last ever holds. */
function begunBetween(after, until, versions) {
  const begun = versions.filter(({ validFrom }) => after < validFrom && validFrom <= until);
  return [...new Map(begun.map((each) => [each.validFrom, each.version])).values()];
}

function omissions(leftOut) {
  const named = leftOut.map((each) => `${each.version} (${each.leftOut})`);
  return named.length > 0 && h("p.muted", `Left out: ${named.join(", ")}.`);
}

/** Each value holds until the next. Places are percentages, so the chart takes any width. */
function chart(title, points, digits, reachesToday) {
  const first = points[0].time;
  const last = Math.max(points.at(-1).time, reachesToday ? now() : first);
  const span = (last - first) * 1.05 || DAY;
  const levels = roundLevels(points.map((point) => point.value));
  const x = (time) => (100 * (time - first)) / span;
  const y = (value) => (100 * (levels.at(-1) - value)) / (levels.at(-1) - levels[0]);
  const at = ({ time, value }) => ({ left: `${x(time)}%`, top: `${y(value)}%` });

  const steps = points.map(({ time, value }) => `H${x(time)}V${y(value)}`).join("");
  const line = `M0,${y(points[0].value)}${steps}H100`;
  const level = (value) =>
    h(".level", { style: { top: `${y(value)}%` } }, h("span", number(value, 4)));
  const dot = (point) =>
    h(point.versions.length ? "span.dot.solid" : "span.dot", {
      style: at(point),
      title: `${moment(point.time)}: ${number(point.value, digits)} ${point.versions.join(", ")}`,
    });
  const times = [0, 1, 2, 3, 4].map((quarter) => first + (span * quarter) / 4);
  return h(
    "figure.chart",
    { role: "img", "aria-label": `${title}, from ${moment(first)} to ${moment(last)}` },
    h(
      ".plot",
      levels.map(level),
      svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, svg("path", { d: line })),
      points.map(dot),
    ),
    h(
      ".times",
      times.map((time) => h("span", span < 5 * DAY ? moment(time) : moment(time).split(",")[0])),
    ),
  );
}

/** A few round numbers around some values. They need not start at zero, as changes are small. */
function roundLevels(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const least = values.every(Number.isInteger) ? 1 : 0.001;
  const rough = Math.max((high - low || high / 10) / 4, least);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const bottom = Math.floor(low / step);
  const count = Math.max(Math.ceil(high / step) - bottom, 1);
  return Array.from({ length: count + 1 }, (_, at) => (bottom + at) * step);
}

function changes(points, digits, start) {
  const cause = ({ time, versions }) => {
    if (!versions.length) return time === start ? "Start of the period" : "Closures";
    return `Version${versions.length > 1 ? "s" : ""} ${versions.join(", ")}`;
  };
  const rows = points.map((point, at) => [
    moment(point.time),
    cause(point),
    number(point.value, digits),
    at ? signed(point.value - points[at - 1].value, digits) : "",
  ]);
  return table(["From", "Cause", "Value>", "Change>"], rows.toReversed());
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
