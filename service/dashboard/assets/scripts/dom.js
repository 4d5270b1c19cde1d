// The only way that anything reaches the page. Strings become text nodes, never markup.

const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit"];

/** `h("a.big", {href}, "text", child, [more])`. Children that are null, undefined or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(rest));
  return element;
}

/**
 * Make `parent` hold `children`, keeping the nodes that it has: a live update must not cost a click or the focus.
 * A node with a `data-key` is reused only for the same key, so a focused button never comes to act on another item.
 */
export function show(parent, ...children) {
  const wanted = nodes(children);
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...parent.children]) if (keyOf(child) && !keys.has(keyOf(child))) child.remove();
  const kept = new Map([...parent.children].filter(keyOf).map((child) => [keyOf(child), child]));
  wanted.forEach((node, index) => {
    const current = parent.childNodes[index] ?? null;
    const isAlike = current?.nodeName === node.nodeName && !keyOf(current);
    const match = keyOf(node) ? kept.get(keyOf(node)) : isAlike && current;
    if (!match) {
      if (current && !keyOf(current) && !keyOf(node)) current.replaceWith(node);
      else parent.insertBefore(node, current);
      return;
    }
    if (match !== current) (parent.moveBefore ?? parent.insertBefore).call(parent, match, current);
    if (match !== node) update(match, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

const keyOf = (node) => node.dataset?.key;

function update(current, wanted) {
  if (current.nodeType === Node.TEXT_NODE) {
    if (current.data !== wanted.data) current.data = wanted.data;
    return;
  }
  for (const name of current.getAttributeNames())
    if (!wanted.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) current.setAttribute(name, value);
  }
  for (const name of HANDLERS) current[name] = wanted[name];
  show(current, [...wanted.childNodes]);
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter(isPresent)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

function isPresent(value) {
  return value !== null && value !== undefined && value !== false;
}
