// Builds elements, and updates the page in place. A string only ever becomes a text node.

/**
 * @param {string} tag
 * @param {Record<string, string | undefined>} attributes
 * @param {...Child} children
 * @returns {HTMLElement}
 */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) setAttribute(element, name, value);
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Makes `parent` show `children`. Elements that stay are kept, and with them the focus, the
 * selection and the scroll position. `data-key` says which of a list's rows is which.
 * @param {Element} parent
 * @param {...Child} children
 * @returns {void}
 */
export function show(parent, ...children) {
  const focused = document.activeElement;
  updateChildren(parent, nodesOf(children));
  // Moving a row takes the focus from it.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (!child) return [];
    return typeof child === "string" ? document.createTextNode(child) : child;
  });
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {string} value
 * @returns {void}
 */
function setAttribute(element, name, value) {
  // The Content-Security-Policy refuses a style attribute, and allows the property.
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

/**
 * @param {Node} node
 * @returns {string}
 */
function identityOf(node) {
  return `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? "") : ""}`;
}

/**
 * @param {Node} parent
 * @param {Node[]} wanted
 * @returns {void}
 */
function updateChildren(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of parent.childNodes) {
    const alike = spare.get(identityOf(child));
    if (alike) alike.push(child);
    else spare.set(identityOf(child), [child]);
  }
  const kept = wanted.map((fresh) => {
    const old = spare.get(identityOf(fresh))?.shift();
    if (old) update(old, fresh);
    return old ?? fresh;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const child of kept) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 * @returns {void}
 */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  updateChildren(old, [...fresh.childNodes]);
}
