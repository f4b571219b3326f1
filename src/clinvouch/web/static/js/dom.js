// Building elements. Text is only ever added as text, and the page's policy forbids any other way.

const ICONS = {
  check: "M3 8.5l3.2 3.2L13 4.5",
  cross: "M4 4l8 8M12 4l-8 8",
  question: "M5.5 5.6a2.5 2.5 0 1 1 3.6 2.3C8.4 8.3 8 8.8 8 9.6M8 12.6v.1",
  alert: "M8 3v6M8 12.5v.1",
  dash: "M4 8h8",
  plus: "M8 3v10M3 8h10",
  caret: "M6 4l4 4-4 4",
  undo: "M5.5 3L2.5 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H7",
  download: "M8 2.5v8M4.5 7.5L8 11l3.5-3.5M3 13.5h10",
  upload: "M8 11V3M4.5 6L8 2.5 11.5 6M3 13.5h10",
  person: "M8 7.5a2.4 2.4 0 1 0 0-4.8 2.4 2.4 0 0 0 0 4.8M3.2 13.5a4.8 4 0 0 1 9.6 0",
  comment: "M2.5 3.5h11v7.5H7.5L4.5 13.5V11h-2z",
  more: "M3 8h.1M8 8h.1M13 8h.1",
  up: "M8 13V3M4 7l4-4 4 4",
  down: "M8 3v10M4 9l4 4 4-4",
  page: "M4 2h5.5L12 4.5V14H4zM6.2 8h3.6M6.2 10.8h3.6",
  pulse: "M1.5 8.5h3l1.8-5 3.2 9 1.8-4h3.2",
};

/** `h("a.button", { href }, "Text")`. A property that starts with "on" is a listener. */
export function h(spec, ...rest) {
  return build(document.createElement(spec.split(".")[0] || "div"), spec, rest);
}

export function svg(spec, ...rest) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", spec.split(".")[0]), spec, rest);
}

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));
}

/** Replace an element's children. Arrays are flattened, and empty or false ones are left out. */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) fragment.append(child);
  element.replaceChildren(fragment);
  return element;
}

function build(element, spec, rest) {
  element.classList.add(...spec.split(".").slice(1).filter(Boolean));
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    else if (typeof value === "boolean" && !name.startsWith("aria-")) element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, rest);
}
