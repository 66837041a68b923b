// The map's behaviour. plotly.js draws, zooms and picks points, and explorer.py has worked out all that is shown.
// A node is its position in the lists of `content`.

const MOST_SVG_POINTS = 3000, MOST_BACKGROUND_EDGES = 2000, MOST_MATCHES = 8, MOST_LISTED = 100, MOST_DRAWN = 500;
const FEW_NODES = 300, MOST_NAMES = 30, LONGEST_NAME = 30, LONGEST_LEGEND = 24;
const INK = "#1f2933", SCALE = [[0, "#a5dbb4"], [0.33, "#35a7c2"], [0.67, "#2850a8"], [1, "#3b0a57"]];

const [map, search, matches, colour, naming, panel, tooltip] =
  ["map", "search", "matches", "colour", "naming", "node", "tooltip"].map((id) => document.getElementById(id));
const packed = atob(document.getElementById("content").textContent), bytes = new Uint8Array(packed.length);
for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
const content = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
const { names, x, y, nearest, cosines, edges, columns, colourings, prominent } = content;
const smallestSize = Math.min(Math.max(100 / names.length ** 0.33, 2), 13), few = names.length <= FEW_NODES;
let selected = null, pointSize = smallestSize;

// Users' text reaches the page only through these two: as a text node, or escaped for plotly's own markup.
function element(tag, children, properties) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const count = (number) => number.toLocaleString("en");
const edgesOf = (node) =>
  edges ? Array.from({ length: edges.starts[node + 1] - edges.starts[node] }, (_, at) => edges.starts[node] + at) : [];

// The panel and the tooltip

const card = (node) => [
  element("h2", [names[node]]),
  ...columns.filter(({ texts }) => texts[node]).map(({ title, texts }) =>
    element("div", [element("small", [title]), element("span", [texts[node]])], { className: "line" })),
];
const link = (node, note = "") => element("button", [element("span", [names[node]]), element("small", [note])],
  { className: "line", onclick: () => select(node, true) });

function select(node, zoom) {
  selected = node;
  matches.replaceChildren();
  panel.replaceChildren();
  if (node === null) return overlay();
  const near = nearest[node].map((other, rank) => link(other, (cosines[node][rank] / 100).toFixed(2)));
  panel.append(...card(node), element("h3", ["Nearest, by cosine"]), element("div", near, { id: "nearest" }));
  if (edges) {
    const listed = edgesOf(node).slice(0, MOST_LISTED).map((edge) =>
      link(edges.others[edge], edges.details.map(({ codes, texts }) => texts[codes[edge]]).join(" ")));
    const all = edges.degrees[node], some = listed.length < all ? `${count(listed.length)} of ` : "";
    panel.append(element("h3", [`Edges: ${some}${count(all)}`]), element("div", listed, { id: "edges" }));
  }
  if (!zoom) return overlay();
  if (few) return Plotly.relayout(map, view(whole));
  // Close enough to tell most of its nearest apart.
  const distances = nearest[node].map((other) => Math.hypot(x[other] - x[node], y[other] - y[node])).sort((a, b) => a - b);
  const reach = Math.max(3 * distances[distances.length >> 1], 5e5 / Math.sqrt(names.length));
  return Plotly.relayout(map, view([x[node] - reach, x[node] + reach, y[node] - reach, y[node] + reach]));
}

// Search: whole names first, then beginnings, then any part, then the nodes' other texts. Case and accents don't count.

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
let haystacks;

function find() {
  haystacks ??= [names, ...columns.map(({ texts }) => texts)].map((texts) => texts.map(folded));
  const wanted = folded(search.value.trim()), [own] = haystacks, found = new Set();
  const tests = [
    (node) => own[node] === wanted,
    (node) => own[node].startsWith(wanted),
    ...haystacks.map((texts) => (node) => texts[node].includes(wanted)),
  ];
  for (const test of wanted ? tests : [])
    for (const node of prominent) if (found.size < MOST_MATCHES && test(node)) found.add(node);
  matches.replaceChildren(...[...found].map((node) => link(node)));
  if (wanted && !found.size) matches.append(element("p", ["No node on the map matches."]));
}

// The map

function traces({ title, codes, texts, colours, numbers, isLogarithmic }) {
  const groups = texts.map(() => []), type = names.length > MOST_SVG_POINTS ? "scattergl" : "scatter";
  codes.forEach((code, node) => groups[code].push(node));
  const powers = Array.from({ length: 41 }, (_, at) => at - 20);
  const ticks = isLogarithmic ? { tickvals: powers, ticktext: powers.map((power) => `${Number(`1e${power}`)}`) } : {};
  const colorbar = { title: { text: escaped(title) }, thickness: 14, len: 0.5, outlinewidth: 0, ...ticks };
  const points = groups.map((nodes, code) => ({
    type, mode: "markers", hoverinfo: "none", name: escaped(texts[code]), legendrank: code + 1,
    showlegend: colours[code] !== null, customdata: nodes, x: nodes.map((node) => x[node]), y: nodes.map((node) => y[node]),
    marker: {
      size: pointSize, color: colours[code] ?? nodes.map((node) => numbers[node]),
      line: { color: "white", width: type === "scatter" ? smallestSize / 14 : 0 },
      ...(colours[code] === null && { colorscale: SCALE, colorbar }),
    },
  }));
  // Small groups lie on top.
  points.sort((a, b) => b.x.length - a.x.length);
  if (!edges || edges.others.length > 2 * MOST_BACKGROUND_EDGES) return points;
  const along = (axis) => prominent.flatMap((node) => edgesOf(node).flatMap((edge) => [axis[node], axis[edges.others[edge]], null]));
  const line = { color: "#d9dde3", width: 0.8 };
  return [{ mode: "lines", x: along(x), y: along(y), line, hoverinfo: "skip", showlegend: false }, ...points];
}

function inView(nodes) {
  const [left, right] = map.layout.xaxis.range, [bottom, top] = map.layout.yaxis.range;
  return nodes.filter((node) => x[node] > left && x[node] < right && y[node] > bottom && y[node] < top);
}

// As many of the nodes' names as fit without covering each other, or the points in `obstacles`.
function nameTags(nodes, obstacles, most, spacing = 0) {
  const { width, height } = map.querySelector(".nsewdrag").getBoundingClientRect();
  const [left, right] = map.layout.xaxis.range, [bottom, top] = map.layout.yaxis.range;
  const across = (node) => (x[node] - left) / (right - left) * width, up = (node) => (y[node] - bottom) / (top - bottom) * height;
  const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "12px system-ui" });
  // A box is its centre and half of its width and height.
  const taken = obstacles.map((node) => [across(node), up(node), 5, 5]), tags = [];
  for (const node of inView(nodes).slice(0, 10 * most)) {
    const letters = [...names[node]], text = letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME).join("")}…` : names[node];
    const w = ruler.measureText(text).width / 2 + 1, h = 7;
    const place = [[0, 15], [0, -15], [w + 8, 0], [-w - 8, 0], [w + 3, 13], [-w - 3, 13], [w + 3, -13], [-w - 3, -13]].find(([dx, dy]) => {
      const u = across(node) + dx, v = up(node) + dy;
      return u > w && u < width - w && taken.every(([s, t, ws, hs]) => Math.abs(s - u) > w + ws || Math.abs(t - v) > h + hs);
    });
    if (!place || tags.length === most) continue;
    taken.push([across(node) + place[0], up(node) + place[1], w + spacing, h + spacing]);
    tags.push({
      x: x[node], y: y[node], xshift: place[0], yshift: place[1], xanchor: "center", yanchor: "middle", showarrow: false,
      text: escaped(text), borderpad: 0, bgcolor: few ? undefined : "#ffffffd9",
      font: { size: 12, color: INK, weight: node === selected ? 700 : 400, shadow: "0 0 2px white, 0 0 2px white, 0 0 3px white" },
    });
  }
  return tags;
}

// Names, and the selected node with its nearest and its edges. They lie over the points, which stay as they are.
async function overlay() {
  // Points grow as fewer are in view, but in few steps, since each takes plotly a while.
  const shown = inView(prominent).length, size = Math.max(smallestSize, shown < 1000 ? 8 : shown < 15000 ? 4 : 0);
  if (size !== pointSize) await Plotly.restyle(map, { "marker.size": (pointSize = size) });
  if (selected === null) {
    const annotations = !naming.checked ? [] : few ? nameTags(prominent, prominent, FEW_NODES) : nameTags(prominent, [], MOST_NAMES, 14);
    // Even an empty change would have all the points painted once more.
    if (!annotations.length && !map.layout.annotations?.length && !map.layout.shapes?.length) return;
    return Plotly.relayout(map, { annotations, shapes: [] });
  }
  const { codes, colours } = colourings[colour.selectedIndex], near = [selected, ...nearest[selected]];
  const joined = edgesOf(selected).slice(0, MOST_DRAWN).map((edge) => edges.others[edge]);
  const marked = [...new Set([...near, ...joined.slice(0, MOST_LISTED)])];
  const dot = (node) => {
    const r = node === selected ? 8 : near.includes(node) ? 6 : Math.max(pointSize / 2, 3.5);
    return {
      type: "circle", xsizemode: "pixel", ysizemode: "pixel", xanchor: x[node], yanchor: y[node], x0: -r, x1: r, y0: -r, y1: r,
      fillcolor: colours[codes[node]] ?? "#5b6672", line: near.includes(node) ? { color: INK, width: 1.8 } : { color: "white", width: 0.8 },
    };
  };
  const veil = { type: "rect", xref: "paper", yref: "paper", x0: 0, x1: 1, y0: 0, y1: 1, fillcolor: "#ffffff99", line: { width: 0 } };
  const path = joined.map((other) => `M${x[selected]},${y[selected]}L${x[other]},${y[other]}`).join("");
  const lines = path ? [{ type: "path", path, opacity: Math.min(2 / Math.sqrt(joined.length), 0.5), line: { color: INK, width: 1 } }] : [];
  const shapes = [veil, ...lines, ...marked.map(dot).reverse()];
  return Plotly.relayout(map, { shapes, annotations: nameTags(marked, marked, MOST_NAMES) });
}

const view = ([left, right, bottom, top]) => ({ "xaxis.range": [left, right], "yaxis.range": [bottom, top] });
const whole = [x, y].flatMap((axis) => [-4e4, axis.reduce((a, b) => Math.max(a, b)) + 4e4]);
const layout = {
  xaxis: { visible: false, range: whole.slice(0, 2) }, yaxis: { visible: false, range: whole.slice(2), scaleanchor: "x" },
  margin: { l: 8, r: 20, t: 8, b: 8 }, font: { family: "system-ui, sans-serif", size: 13, color: INK },
  dragmode: "pan", hovermode: "closest", hoverdistance: 10, showlegend: true,
};
const config = {
  responsive: true, scrollZoom: true, doubleClick: "reset", displaylogo: false, showTips: false,
  modeBarButtons: [["zoomIn2d", "zoomOut2d", "resetScale2d", "toImage"]], toImageButtonOptions: { filename: "map", scale: 2 },
};

async function draw() {
  const colouring = colourings[colour.selectedIndex];
  const legend = { title: { text: colouring.numbers ? "" : escaped(colouring.title) }, itemsizing: "constant", y: 0.96 };
  if (colouring.texts.length > LONGEST_LEGEND) Object.assign(legend, { orientation: "h", x: 0.02, y: 0, yanchor: "top" });
  await Plotly.react(map, traces(colouring), { ...(map.layout ?? layout), legend }, config);
  await overlay();
}

document.getElementById("title").textContent = document.title = content.title || "Map";
document.getElementById("notes").textContent =
  [`${count(names.length)} nodes. Similar ones lie close together: click one to see its nearest.`, ...content.notes].join(" ");
colour.append(...colourings.map(({ title }) => element("option", [title])));
naming.checked = few || names.some(isNaN);  // on a large map, bare numbers are only clutter
await draw();

colour.onchange = draw;
naming.onchange = overlay;
search.oninput = find;
// Not `onkeydown`: a handler there cancels the key press whenever it returns false.
search.addEventListener("keydown", ({ key }) => {
  if (key !== "Enter") return;
  find();
  matches.querySelector("button")?.click();
});
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") select(null);
});
map.on("plotly_relayout", (change) => "annotations" in change || overlay());
map.on("plotly_doubleclick", () => select(null));
map.on("plotly_click", ({ points: [{ customdata: node }] }) => select(node === selected ? null : node));
map.on("plotly_unhover", () => (tooltip.hidden = true));
map.on("plotly_hover", ({ points, event }) => {
  tooltip.replaceChildren(...card(points[0].customdata));
  tooltip.hidden = false;
  tooltip.style.left = `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 4)}px`;
  tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
});
document.body.dataset.ready = "yes";
if (search.value) find();  // typed while the page loaded
