// Everything on the page is made here, from nodes and text. Nothing is ever parsed as markup.

export const $ = (selector, within = document) => within.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element[name] = value;
    else if (value !== undefined && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(child => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

// show makes an element's children like the given ones, and touches only what differs. So a button keeps the focus,
// and is still there when a finger lifts. A button's handler belongs to its id, which must change when that does.
export function show(parent, children) {
  children = children.filter(Boolean);
  children.forEach((wanted, k) => {
    const present = parent.childNodes[k];
    if (!present) parent.append(wanted);
    else if (present.isEqualNode(wanted)) return;
    else if (present.nodeName !== wanted.nodeName || present.nodeType !== Node.ELEMENT_NODE || present.id !== wanted.id) present.replaceWith(wanted);
    else {
      for (const name of present.getAttributeNames()) if (!wanted.hasAttribute(name)) present.removeAttribute(name);
      for (const { name, value } of wanted.attributes) present.setAttribute(name, value);
      show(present, [...wanted.childNodes]);
    }
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

// unknown stands wherever a number is not live.
export const unknown = '???';

// figure writes a value with the decimals that give a quantity of some size three or four digits.
export const figure = (value, size) => value == null ? unknown : value.toFixed(size >= 1000 ? 0 : size >= 30 ? 1 : size >= 1 ? 2 : 3).replace(/^-(?=[0.]*$)/, '');
export const clock = unixTime => new Date(1000 * unixTime).toLocaleTimeString('en-GB');
