// Every node on every page is made here, and a string is only ever text.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = name.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", name.slice(4))
    : document.createElement(name);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, ...children);
}

/** Replaces what a node holds. The focus stays on the control with the same `data-key`. */
export function fill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...children.flat(Infinity).filter((each) => each || each === 0));
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
  return node;
}

export const card = (title, ...children) =>
  h("section.card.stack", {}, title && h("h2", {}, title), children);

export const empty = (...children) => h("p.empty", {}, children);

export const pill = (text, tone) => h(tone ? `span.pill.${tone}` : "span.pill", {}, text);

export const facts = (pairs) =>
  h("dl.facts", {}, pairs.filter(([, value]) => value?.length || value instanceof Node)
    .map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

export const dialling = (phone, extension) => `tel:${phone}${extension ? `,${extension}` : ""}`;

export const phoneLink = ({ phone, extension }) =>
  phone && h("a", { href: dialling(phone, extension) }, phone, extension && ` x${extension}`);

/** On a narrow screen each row becomes a block, and each cell shows its own heading. */
export const table = (headings, rows) =>
  h("table", {},
    h("thead", {}, h("tr", {}, headings.map((each) => h("th", { scope: "col" }, each)))),
    h("tbody", {}, rows.map((cells) =>
      h("tr", {}, cells.map((cell, n) => h("td", { "data-heading": headings[n] }, cell))))));

const toastNode = h("div.toast", { role: "status" });
let toastTimer;

export function toast(text) {
  if (!toastNode.isConnected) document.body.append(toastNode);
  clearTimeout(toastTimer);
  setTimeout(() => fill(toastNode, text), 50); // a live region must be there before it changes
  toastTimer = setTimeout(() => fill(toastNode), 8000);
}

/** Runs `work` now and then again, for as long as the node is on the page. */
export async function keepFresh(node, seconds, work) {
  await work().catch(() => {});
  const again = async () => {
    if (!node.isConnected) return;
    await work().catch(() => {});
    setTimeout(again, seconds * 1000);
  };
  setTimeout(again, seconds * 1000);
}
