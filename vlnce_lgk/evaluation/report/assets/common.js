const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);

// Every element is made here, and a string child becomes a text node: users' text is never parsed as HTML.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child != null && child !== false) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function put(id, ...children) {
  $(id).replaceChildren();
  fill($(id), {}, children);
}

const percent = share => `${Math.round(100 * share)}%`;
const outcomeBadge = outcome => html("span", {class: "outcome", "data-outcome": outcome}, outcome);
const tag = text => html("span", {class: "tag"}, text);

function formatted(column, value) {
  if (value == null) return "–";
  if (["steps", "collisions", "decisions"].includes(column)) return String(value);
  return ["ne", "tl"].includes(column) ? value.toFixed(2) : (100 * value).toFixed(0);
}

// The pieces of a text between and inside spans. Spans count code points, as Python does.
function pieces(text, spans, wrap) {
  const characters = Array.from(text), parts = [];
  let done = 0;
  spans.forEach(([start, end], index) => {
    if (start < done || end <= start) return;
    parts.push(characters.slice(done, start).join(""), wrap(characters.slice(start, end).join(""), index));
    done = end;
  });
  return [...parts, characters.slice(done).join("")];
}
