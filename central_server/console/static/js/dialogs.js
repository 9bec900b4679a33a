// Asking before a change, and telling of its end.

import { h, keepFocus, patch } from "./dom.js";
import { redraw } from "./drawing.js";
import { live, refresh } from "./live.js";
import { button, notice } from "./widgets.js";
import { sentence } from "./words.js";

const TOAST_TIME = 6000;

/** Of the open dialogs and toasts, which follow their form and the central. */
const painters = new Set();

export function drawDialogs() {
  for (const paint of painters) paint();
}

/**
 * Show a form, and call `run` when it is confirmed. It stays open with the error if that throws.
 * `run` gets the form's values, a function that shows progress, and a signal of its closing.
 * `content` and `action` may be functions of the form's values, and are then drawn with the page.
 */
export function ask({ title, content, action, isDangerous, run }) {
  const { graph } = live;
  const closed = new AbortController();
  const restoreFocus = keepFocus();
  const outage = h(".outage", { "aria-live": "polite" });
  const status = h(".status", { role: "status" });
  const confirm = h(`button.button.${isDangerous ? "danger" : "primary"}`);
  const body = h(".content");
  const cancel = button("Cancel", () => dialog.close());
  cancel.autofocus = Boolean(isDangerous);

  async function onsubmit(event) {
    event.preventDefault();
    if (live.error) return;
    const values = new FormData(event.target);
    confirm.disabled = true;
    cancel.textContent = "Close";
    patch(status, h("p.waiting", "Working…"));
    try {
      await run(values, (...nodes) => patch(status, nodes), closed.signal);
      dialog.close();
    } catch (error) {
      const isUnknown = error.status === 0 && !error.body;
      const doubt =
        isUnknown && h("p", "It may have acted all the same, so look before you try again.");
      if (!dialog.open) toast("bad", error.message);
      patch(status, notice("bad", sentence(error.message), doubt));
      confirm.disabled = false;
      confirm.focus();
    }
    refresh();
  }

  function paint() {
    const outlook = confirm.disabled
      ? "This may still happen, even if you close the dialog."
      : "You can go on once it is back.";
    patch(outage, live.error && notice("warn", sentence(live.error.message), outlook));
    confirm.ariaDisabled = live.error ? "true" : null;
    if (confirm.disabled || graph !== live.graph) return;
    const drawn = (part) => (typeof part === "function" ? part(new FormData(form)) : part);
    if (typeof content === "function" || !body.hasChildNodes()) patch(body, drawn(content));
    patch(confirm, drawn(action));
  }

  const footer = h("footer", cancel, confirm);
  const parts = [h("h2", title), body, status, outage, footer];
  const form = h("form", { onsubmit, oninput: redraw }, parts);
  const dialog = h("dialog", { "aria-label": title }, form);
  dialog.onclose = () => (closed.abort(), painters.delete(paint), dialog.remove(), restoreFocus());
  dialog.onclick = (event) => event.target.closest("a") && dialog.close();
  painters.add(paint);
  paint();
  document.body.append(dialog);
  dialog.showModal();
}

/** Bad news stays until it is dismissed, or until later word from the central says it `isOver`. */
export function toast(tone, text, isOver) {
  const { heard } = live;
  const toasts = document.getElementById("toasts");
  const remove = () => (note.remove(), painters.delete(paint));
  const paint = () => live.heard !== heard && isOver() && remove();
  const dismiss = button("×", remove, { look: "quiet", label: "Dismiss" });
  const note = h(`.toast.${tone}`, h("span", sentence(text)), dismiss);
  [...toasts.children].find((other) => other.isEqualNode(note))?.remove();
  toasts.append(note);
  if (isOver) painters.add(paint);
  if (tone !== "bad") setTimeout(remove, TOAST_TIME);
}
