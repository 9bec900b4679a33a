// Asking before a change, and telling of its end.

import { h, patch } from "./dom.js";
import { redraw } from "./drawing.js";
import { live, refresh } from "./live.js";
import { button, notice } from "./widgets.js";
import { sentence } from "./words.js";

const TOAST_TIME = 6000;

/** Of the open dialogs whose content follows the form and the central. */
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
  const status = h(".status", { role: "status" });
  const confirm = h(`button.button.${isDangerous ? "danger" : "primary"}`);
  const body = h(".content");
  const cancel = button("Cancel", () => dialog.close());
  cancel.autofocus = Boolean(isDangerous);

  async function onsubmit(event) {
    event.preventDefault();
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
    if (confirm.disabled || graph !== live.graph) return;
    const drawn = (part) => (typeof part === "function" ? part(new FormData(form)) : part);
    patch(body, drawn(content));
    patch(confirm, drawn(action));
  }

  const footer = h("footer", cancel, confirm);
  const form = h("form", { onsubmit, oninput: redraw }, h("h2", title), body, status, footer);
  const dialog = h("dialog", { "aria-label": title }, form);
  dialog.onclose = () => (closed.abort(), painters.delete(paint), dialog.remove());
  dialog.onclick = (event) => event.target.closest("a") && dialog.close();
  if (typeof content === "function") painters.add(paint);
  paint();
  document.body.append(dialog);
  dialog.showModal();
}

/** Bad news stays until it is dismissed. */
export function toast(tone, text) {
  const dismiss = button("×", () => note.remove(), { look: "quiet", label: "Dismiss" });
  const note = h(`.toast.${tone}`, h("span", sentence(text)), dismiss);
  document.getElementById("toasts").append(note);
  if (tone !== "bad") setTimeout(() => note.remove(), TOAST_TIME);
}
