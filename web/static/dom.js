// DOM construction helpers. Strings become text nodes, so user input is never parsed as markup.

// An attribute whose value is a function is an event listener, such as onclick. The values false and undefined omit
// the attribute. Children may be arrays, and falsy children are skipped.
function populateNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice("on".length), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

// selector is a tag name followed by any classes, such as "div.card.wide".
export function createElement(selector, attributes = {}, ...children) {
  const [tagName, ...classNames] = selector.split(".");
  const className = classNames.join(" ") || undefined;
  return populateNode(document.createElement(tagName), { class: className, ...attributes }, children);
}

export function createSvgElement(tagName, attributes = {}, ...children) {
  return populateNode(document.createElementNS("http://www.w3.org/2000/svg", tagName), attributes, children);
}

export function setAttributes(node, attributes) {
  populateNode(node, attributes, []);
}

const iconPaths = {
  first: "M6 5v14M18 5l-8 7 8 7",
  back: "M15 5l-8 7 8 7",
  forward: "M9 5l8 7-8 7",
  last: "M18 5v14M6 5l8 7-8 7",
  flip: "M8 20V4L4 8M16 4v16l4-4",
  download: "M12 4v11M7 10l5 5 5-5M5 20h14",
  sound: "M4 9v6h4l5 4V5L8 9zM16.5 9a4 4 0 0 1 0 6M19 6a8 8 0 0 1 0 12",
  turn: "M20 4v5h-5M19.5 9A8 8 0 1 0 20 13",
  corners: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0 6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
};

export function createIcon(name) {
  const path = createSvgElement("path", { d: iconPaths[name] });
  return createSvgElement("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, path);
}

export function createButton(label, onclick, attributes = {}) {
  return createElement("button", { type: "button", onclick, ...attributes }, label);
}

export function createIconButton(iconName, label, onclick) {
  return createButton(createIcon(iconName), onclick, { class: "icon-button", title: label, "aria-label": label });
}

export function createField(label, input) {
  return createElement("label.field", {}, createElement("span", {}, label), input);
}

export function createCard(className, title, ...children) {
  return createElement(`section.card.${className}`, {}, createElement("h2", {}, title), ...children);
}
