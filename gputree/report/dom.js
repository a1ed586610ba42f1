// Making elements and formatting numbers. Strings only ever become text nodes.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return refill(element, children.flat());
}

function refill(element, children) {
  element.replaceChildren();
  for (const child of children) element.append(child);
  return element;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(byId("tree").namespaceURI, tag), attributes, children);

const count = (value) => value.toLocaleString("en-US");
const counted = (value, one, many = one + "s") => `${count(value)} ${value === 1 ? one : many}`;

function number(value, digits = 4) {
  if (value === null || !Number.isFinite(value)) return "";
  const size = Math.abs(value);
  if (size >= 10 ** (digits - 1) && size < 1e15) return value.toFixed(0);
  return String(Number(value.toPrecision(digits)));
}
