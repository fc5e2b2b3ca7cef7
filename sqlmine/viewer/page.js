// Draws the tabs that cards.py describes. Text reaches the page only through `element` and `escaped`.
"use strict";

function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  const { style = {}, ...rest } = properties;
  Object.assign(made.style, style);
  Object.assign(made, rest);
  made.append(...children.flat().filter((child) => child != null && child !== ""));
  return made;
}

const div = (className, ...children) => element("div", { className }, ...children);

const digits = (options) => new Intl.NumberFormat("en", options).format;
const [whole, short, tiny] = [
  digits({ maximumFractionDigits: 0 }),
  digits({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 }),
  digits({ maximumSignificantDigits: 3, notation: "scientific" }),
];
const FORMATS = {
  text: String,
  count: whole,
  share: digits({ style: "percent", minimumFractionDigits: 1, maximumFractionDigits: 1 }),
  number(value) {
    const size = Math.abs(value);
    if (size >= 1e15 || (size && size < 1e-4)) return tiny(value).replace("E", "e");
    return size >= 1000 || Number.isInteger(value) ? whole(value) : size >= 10 ? value.toFixed(1) : short(value);
  },
};
const formatted = (value, format) => (value == null ? "" : typeof value === "string" ? value : FORMATS[format](value));

// Plotly reads tags and entities in every text.
function escaped(value, key) {
  if (Array.isArray(value)) return value.map((item) => escaped(item, key));
  if (value && typeof value === "object") {
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, escaped(item, name)]));
  }
  if (typeof value !== "string" || key === "hovertemplate") return value;
  return value.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;").replaceAll("\n", "<br>");
}

const AXIS = {
  automargin: true, gridcolor: "#eef0f5", zerolinecolor: "#cfd5e1", ticks: "outside", ticklen: 5, tickcolor: "#fff",
  title: { font: { size: 12, color: "#667085" }, standoff: 8 },
};
const THEME = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#3d4659" },
  margin: { l: 10, r: 14, t: 10, b: 10 },
  legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
  hoverlabel: { namelength: -1, align: "left" },
  hovermode: "closest",
  xaxis: AXIS,
  yaxis: AXIS,
};
const CONFIG = { responsive: true, displaylogo: false, typesetMath: false, modeBarButtons: [["toImage"]] };

let undrawn = []; // a chart needs its place on the page before it can be drawn

async function show(place, make) {
  const main = document.querySelector("main");
  main.ariaBusy = "true";
  place.querySelectorAll(".js-plotly-plot").forEach(Plotly.purge);
  place.replaceChildren(...[make()].flat());
  await Promise.all(undrawn.splice(0).map((draw) => draw()));
  main.ariaBusy = "false";
}

function chart({ data, layout }) {
  const place = element("div", { style: { height: `${layout.height}px` } });
  undrawn.push(() => Plotly.newPlot(place, escaped(data), { ...escaped(layout), template: { layout: THEME } }, CONFIG));
  return place;
}

function picker(label, options, draw) {
  const place = div("", draw(options[0][1]));
  const onchange = ({ target }) => show(place, () => draw(options[target.selectedIndex][1]));
  const select = element("select", { onchange }, options.map(([name]) => element("option", {}, name)));
  return div("", element("label", { className: "controls" }, label, select), place);
}

function tint(heat) {
  if (!heat) return {};
  const strength = Math.min(1, Math.abs(heat));
  return { background: `rgb(${heat > 0 ? "59 111 212" : "239 134 54"} / ${0.62 * strength})` };
}

function table({ columns, rows, heat, roomy }) {
  const body = element("tbody");
  const classes = columns.map(([, format]) => (format === "text" ? "text" : ""));
  const lines = rows.map((row, r) => {
    const cell = (value, c) =>
      element("td", { className: classes[c], style: tint(heat?.[r][c]) }, formatted(value, columns[c][1]));
    return { row, line: element("tr", {}, row.map(cell)) };
  });
  const heads = columns.map(([name], c) => element("th", { className: classes[c] }, name));
  const search = element("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter", oninput: fill });

  function fill() {
    const words = search.value.toLowerCase().split(" ");
    const kept = lines.filter(({ line }) => words.every((word) => line.textContent.toLowerCase().includes(word)));
    body.replaceChildren(...kept.map(({ line }) => line));
  }

  function sort(c) {
    const rising = heads[c].ariaSort ? heads[c].ariaSort === "descending" : classes[c] === "text";
    const order = (a, b) => (classes[c] ? String(a).localeCompare(b, "en", { numeric: true }) : a - b);
    heads.forEach((head) => head.removeAttribute("aria-sort"));
    heads[c].ariaSort = rising ? "ascending" : "descending";
    lines.sort(({ row: a }, { row: b }) => (a[c] == null) - (b[c] == null) || (rising ? 1 : -1) * order(a[c], b[c]));
    fill();
  }

  if (!heat) {
    heads.forEach((head, c) => {
      const onkeydown = ({ key }) => key === "Enter" && sort(c);
      Object.assign(head, { tabIndex: 0, title: "Sort", onclick: () => sort(c), onkeydown });
    });
  }
  fill();
  const className = [heat && "heat", roomy && "roomy"].filter(Boolean).join(" ");
  const made = element("table", { className }, element("thead", {}, element("tr", {}, heads)), body);
  return div("", !heat && rows.length > 15 ? div("controls", search) : null, div("scroll", made));
}

function tree({ root, colours }) {
  const place = div("tree");

  function branch(node, isOpen) {
    const part = (share, i) => element("i", { style: { width: `${100 * share}%`, background: colours[i] } });
    const box = element(
      "div",
      { className: "node", title: node.detail },
      div("", element("b", {}, node.caption), " ", element("em", {}, node.aside)),
      element("small", {}, element("span", {}, node.size), element("span", {}, node.verdict)),
      div("shares", node.shares.map(part)),
    );
    const made = div("branch", box);
    if (!node.children.length) return made;
    const button = element("button", { ariaLabel: "Fold or unfold", onclick: () => fold(button.ariaExpanded !== "true") });

    function fold(open) {
      Object.assign(button, { ariaExpanded: String(open), textContent: open ? "−" : "+" });
      made.children[1]?.remove();
      if (open) made.append(div("children", node.children.map((child) => branch(child, isOpen))));
    }

    box.append(button);
    fold(isOpen(node));
    return made;
  }

  const draw = (isOpen) => () => place.replaceChildren(branch(root, isOpen));
  const views = { Outline: draw((node) => node.open), "Unfold all": draw(() => true), "Fold all": draw(() => false) };
  views.Outline();
  const buttons = Object.entries(views).map(([name, onclick]) => element("button", { onclick }, name));
  return div("", root.children.length ? div("controls", buttons) : null, place);
}

const BLOCKS = {
  chart,
  table,
  tree,
  choice: ({ label, options }) => picker(label, options, block),
  chips: ({ items }) => div("chips", items.map((item) => element("code", {}, item))),
  grid: ({ items, small }) =>
    div(small ? "grid small" : "grid", items.map(([title, item]) => div("", element("h3", {}, title), block(item)))),
  list: ({ items }) => element("ul", {}, items.map((item) => element("li", {}, item))),
  legend: ({ items }) =>
    div("legend", items.map(([name, background]) => element("span", {}, element("i", { style: { background } }), name))),
};
const block = (described) => BLOCKS[described.kind](described);

function card({ title, note, wide, blocks }) {
  const heading = [element("h2", {}, title), element("p", {}, note)];
  return element("section", { className: wide ? "card wide" : "card" }, heading, blocks.map(block));
}

function tile({ name, value, format, baseline }) {
  const against = baseline == null ? null : element("small", {}, `baseline ${formatted(baseline, format)}`);
  return div("tile", element("span", {}, name), element("b", {}, formatted(value, format)), against);
}

const panel = ({ tiles, note, cards }) =>
  div("", div("tiles", tiles.map(tile), note && element("p", {}, note)), div("cards", cards.map(card)));

function tab({ title, subtitle, per, panels, cards }) {
  const heading = [element("h1", {}, title), element("p", {}, subtitle)];
  if (!per) return [...heading, panel({ ...panels[0], cards: [...panels[0].cards, ...cards] })];
  return [...heading, picker(per, panels.map((each) => [each.label, each]), panel), div("cards", cards.map(card))];
}

async function start() {
  const packed = Uint8Array.from(atob(document.getElementById("plotly").textContent), (byte) => byte.charCodeAt(0));
  const library = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(element("script", { textContent: library }));

  const tabs = JSON.parse(document.getElementById("tabs").textContent);
  const buttons = tabs.map(({ title }, chosen) => element("button", { role: "tab", onclick: () => open(chosen) }, title));

  function open(chosen) {
    buttons.forEach((button, i) => (button.ariaSelected = String(i === chosen)));
    return show(document.querySelector("main"), () => tab(tabs[chosen]));
  }

  document.querySelector("nav").append(...buttons);
  await open(0);
}

start();
