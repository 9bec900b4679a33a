// The pieces that all screens are made of. A tone is good, busy, warn, bad or plain.

import { h } from "./dom.js";
import { live } from "./live.js";
import { localTime, sentence } from "./words.js";

export function badge(tone, text) {
  return h(`span.badge.${tone}`, text);
}

export function button(text, onclick, { look = "plain", label, disabled } = {}) {
  const attributes = { type: "button", onclick, disabled, "aria-label": label };
  return h(`button.button.${look}`, attributes, text);
}

/**
 * Buttons for [{text, run, look, label, obstacle}], and links for [{text, href}]. A button with an
 * obstacle is disabled and says why, in text, since a phone shows no tooltips. An obstacle that
 * `isUsual` is told only on demand. All need the central, but for one that `isLocal`.
 */
export function actions(list) {
  const outage = { obstacle: live.error?.message, isUsual: false };
  const isStopped = ({ href, isLocal }) => live.error && !href && !isLocal;
  const given = list.filter(Boolean).map((each) => ({ ...each, ...(isStopped(each) && outage) }));
  const control = ({ text, href, run, look = "plain", label, obstacle, isUsual }) => {
    if (href) return h("a.button", { href }, text);
    const reason = obstacle && sentence(obstacle);
    const state = obstacle
      ? { "aria-disabled": "true", "aria-description": reason, title: isUsual && reason }
      : { onclick: run };
    const attributes = { type: "button", "data-key": text, "aria-label": label, ...state };
    attributes.tabindex = 0; // or Safari gives it no focus on a tap
    return h(`button.button.${obstacle && look === "primary" ? "plain" : look}`, attributes, text);
  };
  const reasons = [
    ...Map.groupBy(
      given.filter((each) => each.obstacle),
      (each) => each.obstacle,
    ),
  ];
  const reason = ([obstacle, blocked]) =>
    h(
      blocked[0].isUsual ? "li.usual" : "li",
      `${blocked.map((each) => each.text).join(", ")}: ${obstacle}.`,
    );
  return [
    h(".actions", given.map(control)),
    reasons.length > 0 && h("ul.obstacles", reasons.map(reason)),
  ];
}

export function notice(tone, title, ...content) {
  return h(`.notice.${tone}`, h("strong", title), content);
}

export function empty(title, ...content) {
  return h(".empty", h("h2", title), content);
}

export function command(text) {
  return h("pre.command", { tabindex: 0 }, text);
}

/** Without a share, it only shows that something goes on. */
export function progress(label, share) {
  const percent = share != null && h("span.percent", `${Math.round(share * 100)}%`);
  return h("span.progress", h("progress", { value: share, "aria-label": label }), percent);
}

/** Rows are [name, value]. Those without a value are left out. */
export function facts(rows) {
  const given = rows.filter(([, value]) => value != null && value !== "" && value !== false);
  return h(
    "dl.facts",
    given.map(([name, value]) => h("", h("dt", name), h("dd", value))),
  );
}

export function figures(rows) {
  return h(
    "dl.figures",
    rows.map(([name, value]) => h("", h("dt", name), h("dd", value))),
  );
}

/** A heading that ends in ">" is that of a column of numbers. */
export function table(headings, rows) {
  const cell = (tag, at, content) =>
    h(tag + (headings[at].endsWith(">") ? ".number" : ""), content);
  return h(
    "table",
    h(
      "thead",
      h(
        "tr",
        headings.map((text, at) => cell("th", at, text.replace(/>$/, ""))),
      ),
    ),
    h(
      "tbody",
      rows.map((row) =>
        h(
          "tr",
          row.map((content, at) => cell("td", at, content)),
        ),
      ),
    ),
  );
}

/** Options are [value, text]. */
export function select(options, chosen, attributes) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, options.map(option));
}

export function choice(label, options, chosen, onChoice) {
  const onchange = (event) => onChoice(event.target.value);
  return field(label, select(options, chosen, { onchange, "aria-label": label }));
}

export function field(label, control, hint) {
  return h("label.field", h("span", label), control, hint && h("small", hint));
}

/** For the name of a graph, version, group or view. */
export function nameInput(name, value) {
  const rule =
    "Use only the letters A to Z, digits, '_', '-' and '.', and do not begin with '-' or '.'.";
  return h("input", {
    name,
    value,
    required: true,
    maxlength: 100,
    pattern: "\\w[\\w.\\-]*",
    oninput: ({ target }) => target.setCustomValidity(target.validity.patternMismatch ? rule : ""),
    autocapitalize: "off",
    autocomplete: "off",
  });
}

/** For a time in milliseconds, which is shown in the browser's zone. `timeOf` reads its value. */
export function timeInput(time, attributes) {
  const max = "9999-12-31T23:59"; // without it, a typed year swallows the digits of the hour
  const value = time ? localTime(time) : "";
  return h("input", { type: "datetime-local", max, value, ...attributes });
}

/** The ISO time in UTC, or null. */
export function timeOf(value) {
  return value ? new Date(value).toISOString().replace(":00.000", "") : null;
}

/** Draw what `fetched` has got, or else that it is awaited or has failed. `why` it may be slow. */
export function loaded(request, draw, waiting = "Loading…", why = null) {
  if (request.error) {
    return notice("bad", sentence(request.error.message), button("Try again", request.retry));
  }
  if ("value" in request) return draw(request.value);
  return h("p.waiting", waiting, request.isSlow && why && !live.error && ` ${why}`);
}
