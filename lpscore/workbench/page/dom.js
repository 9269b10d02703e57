// Elements and number formats. Text goes in only as text nodes, so no name is ever markup.

const SVG_TAGS = new Set(["svg", "g", "rect", "line", "circle", "text", "path", "title"]);

function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = SVG_TAGS.has(name)
    ? document.createElementNS("http://www.w3.org/2000/svg", name)
    : document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (key === "class") element.classList.add(...[value].flat().filter(Boolean));
    else if (key.startsWith("aria-")) element.setAttribute(key, value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// A control's label also tells it from the others, so that it keeps the focus when it is redrawn.
const button = (text, label, onclick, more = {}) =>
  h("button", { type: "button", "aria-label": label, title: label, onclick, ...more }, text);

function field(label, value, commit, more = {}) {
  const input = h("input", { "aria-label": label, value: value ?? "", ...more });
  const done = () => {
    if (input.value === input.defaultValue || !input.isConnected || input.dataset.leaving) return;
    const [text, before] = [input.value, input.defaultValue];
    input.defaultValue = text;
    // A value that is refused must not stay, as if it held.
    commit(text).then((refusal) => {
      if (refusal || more.placeholder && !value) input.value = input.defaultValue = before;
    });
  };
  input.addEventListener("blur", done);
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") done();
    if (key === "Escape") input.value = input.defaultValue;
  });
  return input;
}

function choice(label, options, chosen, onchange) {
  const listed = options.map((own) => (Array.isArray(own) ? own : [own, own]));
  const items = listed.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { "aria-label": label, onchange: (e) => onchange(e.target.value) }, items);
}

const labelled = (text, ...controls) => h("label", {}, h("span", {}, text), controls);
const table = (headers, rows) =>
  h("table", {}, h("thead", {}, h("tr", {}, headers.map(heading))), h("tbody", {}, rows));
const heading = (text) => h(text.startsWith(">") ? "th.number" : "th", {}, text.replace(/^>/, ""));
const cell = (...children) => h("td", {}, children);
const numberCell = (...children) => h("td.number", {}, children);
const bar = (value, highest) => h("span.bar", {}, h("span", { style: { width: `${(100 * value) / highest}%` } }));

const whole = (value) => Math.round(value).toLocaleString("en");
const percent = (value) => (value == null ? "" : `${(100 * value).toFixed(1)}%`);
const plain = (value) => String(+value.toPrecision(6));
const signed = (value, text = plain(value)) => (+text > 0 ? `+${text}` : +text ? text : text.replace("-", ""));
const giniText = (value) => (100 * value).toFixed(1);
const giniChange = (value) => signed(value, (100 * value).toFixed(2));
const pinnedCard = (log) => (log.pinned ? `edit ${log.pinned}` : "the start");
const interval = ([value, low, high]) => `${giniChange(value)} (${giniChange(low)} to ${giniChange(high)})`;

// Replace a panel's content, but keep the focus, what is being typed, and how far it is scrolled.
function redraw(panel, content) {
  const old = panel.contains(document.activeElement) ? document.activeElement : null;
  const scrolled = [panel, ...panel.querySelectorAll(".scroll")].map((own) => own.scrollTop);
  if (old) old.dataset.leaving = "yes";
  panel.replaceChildren(...[content].flat(Infinity).filter(Boolean));
  [panel, ...panel.querySelectorAll(".scroll")].forEach((own, at) => (own.scrollTop = scrolled[at] ?? 0));
  const key = (own) => own.dataset.key ?? own.getAttribute("aria-label");
  const next = old && [...panel.querySelectorAll("[aria-label]")].find((own) => key(own) === key(old));
  if (!next) return;
  if (old.type === "text" && old.value !== old.defaultValue) next.value = old.value;
  next.focus({ preventScroll: true });
  if (old.type === "text") next.setSelectionRange(old.selectionStart, old.selectionEnd);
}
