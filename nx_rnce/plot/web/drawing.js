// Paints the map on a plain canvas. That needs no WebGL, of which a browser grants a notebook only a few contexts.

import { camera, map } from "./camera.js";
import { colourings, edges, edgesOf, isSmall, names, nearestTo, prominent } from "./content.js";
import { shownTest, state, watch } from "./state.js";
import { writeTags } from "./tags.js";
import { channels, NO_VALUE, palette, themeColour } from "./theme.js";

// More points than this are written straight into the pixels, which is ten times as fast as drawing circles.
const MOST_CIRCLES = 8000;
const MOST_BACKGROUND_EDGES = 2000;
const MOST_LINES = 1000;
const MOST_TAGS = 30;
// The strength of the other nodes while some stand out.
const DIMMED = 0.3;

const canvas = map.querySelector("canvas");
const pen = canvas.getContext("2d");
const paintOrders = new Map();
let isPending = false;

// The nodes from the bottom up. Those without a value lie lowest. Small categories and high numbers lie on top.
function paintOrder() {
  if (!paintOrders.has(state.colouring)) {
    const { codes, colours, ticks } = colourings[state.colouring];
    const groups = colours.map(() => []);
    for (const node of prominent) groups[codes[node]].push(node);
    const height = (code) => (colours[code] === NO_VALUE ? -names.length - 1 : ticks ? code : -groups[code].length);
    const order = [...groups.keys()].sort((one, other) => height(one) - height(other));
    paintOrders.set(
      state.colouring,
      order.flatMap((code) => groups[code]),
    );
  }
  return paintOrders.get(state.colouring);
}

// Points are larger where fewer share the room.
const radiusFor = (count, { width, height }) => Math.min(Math.max(0.16 * Math.sqrt((width * height) / count), 0.9), 6);

function paintCircles(lens, nodes, radius, outline) {
  const { codes } = colourings[state.colouring];
  const colours = palette();
  if (outline) [pen.strokeStyle, pen.lineWidth] = [themeColour(outline.colour), outline.width];
  for (const node of nodes) {
    pen.fillStyle = colours[codes[node]];
    pen.beginPath();
    pen.arc(lens.left(node), lens.top(node), radius, 0, 2 * Math.PI);
    pen.fill();
    if (outline) pen.stroke();
  }
}

// This replaces all that was painted before.
function paintSquares(lens, nodes, radius, strength) {
  const { codes } = colourings[state.colouring];
  const { width, height } = canvas;
  const image = pen.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  const bytes = palette().flatMap((colour) => [...channels(colour), 255 * strength]);
  const words = new Uint32Array(new Uint8Array(bytes).buffer);
  const side = Math.max(Math.round(2 * radius * devicePixelRatio), 1);
  const corner = (place, room) => Math.min(Math.max(Math.round(place * devicePixelRatio - side / 2), 0), room - side);
  for (const node of nodes) {
    const first = corner(lens.top(node), height) * width + corner(lens.left(node), width);
    for (let row = 0; row < side; row++) {
      for (let column = 0; column < side; column++) pixels[first + row * width + column] = words[codes[node]];
    }
  }
  pen.putImageData(image, 0, 0);
}

function paintLines(lens, pairs, colour, strength) {
  Object.assign(pen, { strokeStyle: themeColour(colour), lineWidth: 1, globalAlpha: strength });
  for (const [node, other] of pairs) {
    pen.beginPath();
    pen.moveTo(lens.left(node), lens.top(node));
    pen.lineTo(lens.left(other), lens.top(other));
    pen.stroke();
  }
  pen.globalAlpha = 1;
}

function neighboursOf(node, isShown) {
  const liked = edgesOf(node).filter((edge) => !edges.groups[edges.kinds[edge]].isDislike);
  return [...new Set(liked.map((edge) => edges.others[edge]))].filter(isShown);
}

function paintAll(lens, isShown, strength) {
  const visible = paintOrder().filter((node) => isShown(node) && lens.sees(node));
  const radius = radiusFor(visible.length, lens);
  if (visible.length > MOST_CIRCLES) {
    paintSquares(lens, visible, radius, strength);
    return radius;
  }
  if (edges && edges.others.length <= 2 * MOST_BACKGROUND_EDGES) {
    const pairsOf = (node) => neighboursOf(node, isShown).map((other) => [node, other]);
    paintLines(lens, prominent.filter(isShown).flatMap(pairsOf), "rule", strength / 2);
  }
  pen.globalAlpha = strength;
  paintCircles(lens, visible, radius, isSmall && { colour: "paper", width: 1 });
  pen.globalAlpha = 1;
  return radius;
}

// The selected node, its nearest with a ring, and its neighbours at the ends of lines. Returns those to name.
function paintSelection(lens, isShown, radius) {
  const { node } = state;
  const nearest = nearestTo(node)
    .map((other) => other.node)
    .filter(isShown);
  const neighbours = neighboursOf(node, isShown);
  const lines = neighbours.slice(0, MOST_LINES).map((other) => [node, other]);
  paintLines(lens, lines, "ink", Math.min(2 / Math.sqrt(lines.length), 0.45));
  paintCircles(lens, neighbours, Math.max(radius, 3.5), { colour: "paper", width: 0.8 });
  paintCircles(lens, nearest, 6, { colour: "ink", width: 1.6 });
  paintCircles(lens, [node], 8, { colour: "ink", width: 2.5 });
  return [...new Set([node, ...nearest, ...neighbours])];
}

function paint() {
  isPending = false;
  const lens = camera();
  const isShown = shownTest();
  // Setting the size also clears the canvas.
  canvas.width = Math.max(Math.round(lens.width * devicePixelRatio), 1);
  canvas.height = Math.max(Math.round(lens.height * devicePixelRatio), 1);
  pen.scale(devicePixelRatio, devicePixelRatio);

  const matches = state.matches?.length && state.matches.length <= MOST_CIRCLES ? state.matches.filter(isShown) : null;
  const radius = paintAll(lens, isShown, matches || state.node !== null ? DIMMED : 1);
  let marked = matches;
  if (matches) paintCircles(lens, matches, Math.max(radius, 3.5), { colour: "ink", width: 1 });
  else if (state.node !== null) marked = paintSelection(lens, isShown, radius);

  const wanted = marked ?? (state.hasTags ? prominent : []);
  const named = wanted.filter((node) => lens.sees(node) && (marked || isShown(node)));
  if (isSmall) writeTags(lens, named, { kept: named, most: names.length });
  else if (marked) writeTags(lens, named, { kept: named.slice(0, 100), most: MOST_TAGS });
  else writeTags(lens, named, { most: MOST_TAGS, spacing: 14 });
  document.body.dataset.ready = "yes";
}

function paintSoon() {
  if (!isPending) requestAnimationFrame(paint);
  isPending = true;
}

export function startDrawing() {
  watch(["node", "colouring", "hidden", "view", "hasTags", "theme", "systemTheme", "matches"], paintSoon);
  new ResizeObserver(paintSoon).observe(map);
}
