// Signing in and out. Both load the page anew, so that nothing of another account stays on it.

import { toast } from "./dialogs.js";
import { h } from "./dom.js";
import { redraw } from "./drawing.js";
import { beginSession, get, send, url } from "./http.js";
import { live } from "./live.js";
import { button, field, notice } from "./widgets.js";
import { sentence } from "./words.js";

const signIn = { isWanted: false, isRunning: false, error: null };

export function isSigningIn() {
  return signIn.isWanted || live.error?.status === 401;
}

export function accountMenu({ account: { name, role }, anonymous, signedIn, serverName }) {
  const title = `${name} has the role ${role} on ${serverName}`;
  return h(
    ".account",
    h("a", { href: url("docs") }, "API"),
    anonymous ? button("Sign in", () => want(true)) : h("span", { title }, name, h("small", role)),
    signedIn && button("Sign out", signOut),
  );
}

/** It stands in for the screen, whose address stays. */
export function signInScreen() {
  const hasEnded = live.session && !signIn.isWanted;
  const name = { name: "name", autocomplete: "username", autocapitalize: "off", spellcheck: "false" };
  const password = { name: "password", type: "password", autocomplete: "current-password" };
  const labelled = (label, attributes) => field(label, h("input", attributes));
  if (!document.querySelector(".sign-in")) queueMicrotask(takeFocus);
  return h(
    "form.sign-in.card",
    { onsubmit, "aria-label": "Sign in" },
    h("h1", "Sign in"),
    hasEnded && h("p", "Your session has ended. Sign in to go on where you were."),
    labelled("User name", name),
    labelled("Password or token", { ...password, required: true }),
    h(".refusal", { role: "alert" }, signIn.error && notice("bad", sentence(signIn.error.message))),
    h("button.button.primary", signIn.isRunning ? "Signing in…" : "Sign in"),
    signIn.isWanted && button("Go on without an account", () => want(false)),
    h(
      "small",
      "The first account is admin. Unless a password was set for it, " +
        "that is in the file admin-password in the central's data folder.",
    ),
  );
}

function want(isWanted) {
  Object.assign(signIn, { isWanted, error: null });
  redraw();
}

function takeFocus() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  document.querySelector(".sign-in input")?.focus();
}

async function onsubmit(event) {
  event.preventDefault();
  if (signIn.isRunning) return;
  const { name, password } = event.target.elements;
  Object.assign(signIn, { isRunning: true, error: null });
  redraw();
  try {
    await beginSession(name.value.trim(), password.value);
    await requireCookie();
    if (location.search === "?api") location.replace(url("docs"));
    else location.reload();
  } catch (error) {
    Object.assign(signIn, { isRunning: false, error });
    redraw();
    password.focus();
    password.select();
  }
}

async function requireCookie() {
  const session = await get("session").catch((error) => {
    if (error.status !== 401) throw error;
  });
  if (!session || session.anonymous) {
    throw new Error("the password is right, but this browser did not keep the session's cookie");
  }
}

function signOut() {
  send("DELETE", "session").then(
    () => location.reload(),
    (error) => {
      if (error.status === 401) location.reload();
      else toast("bad", `you are still signed in: ${error.message}`);
    },
  );
}
