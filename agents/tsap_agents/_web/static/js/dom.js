// Building elements. Strings always become text nodes, so that a name cannot become markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

/** `el("p.note.small", {title: "x"}, "text", child)`. Children that are false or null are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  return build(element, attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return element;
}

export function button(label, onclick, attributes = {}) {
  return el("button.button", { type: "button", onclick, ...attributes }, label);
}

/** A labelled list. An option is [value, text], and a group of them is [[options], title]. */
export function select(label, name, options, chosen, onchange) {
  const item = ([value, text]) =>
    Array.isArray(value)
      ? el("optgroup", { label: text }, value.map(item))
      : el("option", { value, selected: `${value}` === `${chosen}` }, text);
  const list = el("select", { name, onchange: () => onchange(list.value) }, options.map(item));
  return el("label.field", {}, el("span", {}, label), list);
}

export function toggle(label, name, checked, onchange) {
  const box = el("input", {
    type: "checkbox",
    role: "switch",
    name,
    checked,
    onchange: () => onchange(box.checked),
  });
  return el("label.toggle", {}, box, el("span", {}, label));
}
