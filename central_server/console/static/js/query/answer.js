// A query's answer as JSON, as a table or on a map. Each view is a function that returns
// {content, remark, file}, where `file` returns the [suffix, text] to copy or download.

import { amend } from "../address.js";
import { toast } from "../dialogs.js";
import { h } from "../dom.js";
import { button } from "../widgets.js";
import { number } from "../words.js";
import { mapView } from "./shapes.js";
import { tableView } from "./table.js";

const MAX_SHOWN = 200_000;
const VIEWS = { json: ["JSON", jsonView], table: ["Table", tableView], map: ["Map", mapView] };

export function answer(run, scene, status) {
  const names = Object.keys(VIEWS).filter((name) => name !== "map" || !scene.rdf);
  const chosen = names.includes(scene.as) ? scene.as : "json";
  const { content, remark, file } = VIEWS[chosen][1](run, scene);
  const tab = (name) =>
    h(
      "button.button.plain",
      { onclick: () => amend({ as: name }), "aria-pressed": String(name === chosen) },
      VIEWS[name][0],
    );
  return [
    status(h("small", `Version ${scene.version} answered in ${number(run.ms)} ms. `, remark)),
    h(
      "header",
      h(".views", { role: "group", "aria-label": "Show as" }, names.map(tab)),
      h(
        ".actions",
        button("Copy", () => copy(file()[1]), { disabled: !file }),
        button("Download", () => save(`${scene.graph}-${scene.version}`, ...file()), {
          disabled: !file,
        }),
      ),
    ),
    content,
  ];
}

function jsonView(run) {
  const text = (run.text ??= JSON.stringify(run.value, null, 2));
  return {
    content: h("pre", { tabindex: 0 }, text.slice(0, MAX_SHOWN)),
    remark: text.length > MAX_SHOWN && "Only the start is shown. Download it to get all.",
    file: () => ["json", text],
  };
}

async function copy(text) {
  try {
    if (navigator.clipboard) await navigator.clipboard.writeText(text);
    else copyWithoutHttps(text);
    toast("good", "Copied.");
  } catch {
    toast("warn", "This browser does not allow copying. Download the answer instead.");
  }
}

function copyWithoutHttps(text) {
  document.oncopy = (event) => (event.clipboardData.setData("text/plain", text), false);
  const isCopied = document.execCommand("copy");
  document.oncopy = null;
  if (!isCopied) throw new Error("refused");
}

/** Excel needs a byte order mark to read CSV as UTF-8. */
function save(name, suffix, text) {
  const href = URL.createObjectURL(new Blob([suffix === "csv" ? "\ufeff" : "", text]));
  h("a", { href, download: `${name}.${suffix}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
