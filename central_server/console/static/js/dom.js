// Making elements, and bringing those on the page up to date. A string is always text.

const HANDLERS = ["onclick", "onchange", "oninput", "onkeydown", "onsubmit"];

/** h("a.button.quiet", {href}, "Text", child, [more]). Null and false are left out. */
export function h(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (HANDLERS.includes(name)) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(content));
  return element;
}

/** Give a parent new children, but keep what is the same, and so focus, selection and scrolling. */
export function patch(parent, ...content) {
  const wanted = nodes(content);
  const kinds = wanted.map(kind);
  let old = parent.firstChild;
  wanted.forEach((node, at) => {
    while (old && !kinds.includes(kind(old), at)) old = removed(old);
    if (old && kind(old) === kinds[at]) {
      update(old, node);
      old = old.nextSibling;
    } else {
      parent.insertBefore(node, old);
    }
  });
  while (old) old = removed(old);
}

/** Return a function that, if the focus has been lost since, gives it to what lay around it. */
export function keepFocus() {
  const around = [];
  for (let at = document.activeElement; at && at !== document.body; at = at.parentElement) {
    around.push(at);
  }
  return () => {
    if (around[0]?.isConnected) return;
    for (const element of around) {
      if (document.activeElement !== document.body) return;
      if (element.tabIndex < 0) element.tabIndex = -1;
      element.focus({ preventScroll: true });
    }
  };
}

function nodes(content) {
  return content
    .flat(Infinity)
    .filter((each) => each != null && each !== false && each !== "")
    .map((each) => (each instanceof Node ? each : document.createTextNode(each)));
}

function kind(node) {
  return `${node.nodeName} ${node.classList?.[0]} ${node.getAttribute?.("data-key")}`;
}

function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function update(old, node) {
  if (old === node) return;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== node.data) old.data = node.data;
    return;
  }
  const value = node.value;
  const isNewValue = old.getAttribute("value") !== node.getAttribute("value");
  for (const name of new Set([...old.getAttributeNames(), ...node.getAttributeNames()])) {
    const text = node.getAttribute(name);
    if (["open", "tabindex"].includes(name) || text === old.getAttribute(name)) continue;
    if (name === "style") old.style.cssText = node.style.cssText;
    else if (text === null) old.removeAttribute(name);
    else old.setAttribute(name, text);
  }
  for (const name of HANDLERS) old[name] = node[name];
  patch(old, [...node.childNodes]);
  const follows = old.nodeName === "SELECT" || (old.nodeName === "INPUT" && isNewValue);
  if (follows && old.value !== value) old.value = value;
}
