// The only way that anything reaches the page. Strings become text nodes, never markup.

const HANDLERS = ["onclick", "onchange", "oninput"];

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

/** Make `parent` hold `children`, keeping the nodes that it has: a live update must not cost a click or the focus. */
export function show(parent, ...children) {
  const wanted = nodes(children);
  wanted.forEach((node, index) => {
    const current = parent.childNodes[index];
    if (!current) parent.append(node);
    else if (current.nodeName !== node.nodeName) current.replaceWith(node);
    else if (current !== node) update(current, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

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
