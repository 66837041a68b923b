// Mouse, fingers and keys on the map.

import { map, nodeAt, pan, zoomBy } from "./camera.js";
import { names } from "./content.js";
import { byId, dataLines, element } from "./dom.js";
import { change, hasAddress, state, WHOLE_MAP, watch } from "./state.js";

// In pixels: how far from a node a click or a tap may land, and how far a press may slip and still be one.
const MOUSE_REACH = 10;
const FINGER_REACH = 20;
const MOST_SLIP = 6;
const DOUBLE_CLICK_MILLISECONDS = 400;
const KEY_STEP = 60;
const ZOOM_STEP = 1.6;
// Pixels of scrolling that zoom by a factor of e, and the pixels in a line of scrolling.
const WHEEL_PIXELS = 400;
const LINE_PIXELS = 30;

const KEYS = {
  ArrowLeft: () => pan(KEY_STEP, 0),
  ArrowRight: () => pan(-KEY_STEP, 0),
  ArrowUp: () => pan(0, KEY_STEP),
  ArrowDown: () => pan(0, -KEY_STEP),
  "+": () => zoomBy(ZOOM_STEP),
  "=": () => zoomBy(ZOOM_STEP),
  "-": () => zoomBy(1 / ZOOM_STEP),
  0: () => change({ view: WHOLE_MAP }),
};

const tooltip = byId("tooltip");
const pressed = new Map(); // where each pointer that is down is now
let click = null; // the press that is a click so far: where it began, and on which node
let lastClick = null;

function pixelOf({ clientX, clientY }) {
  const { left, top } = map.getBoundingClientRect();
  return { left: clientX - left, top: clientY - top };
}

const distance = (one, other) => Math.hypot(one.left - other.left, one.top - other.top);

// A name wins over the points beneath it.
function nodeUnder(event) {
  const named = event.target.dataset.node;
  if (named !== undefined) return Number(named);
  return nodeAt(pixelOf(event), event.pointerType === "mouse" ? MOUSE_REACH : FINGER_REACH);
}

function showTooltip(node, { clientX, clientY } = {}) {
  map.classList.toggle("pointing", node !== null);
  tooltip.hidden = node === null;
  if (node === null) return;
  tooltip.replaceChildren(element("h2", [names[node]]), ...dataLines(node));
  // After the pointer if it fits there, or else before it.
  const beside = (at, size, room) => `${Math.max(at + 14 + size < room ? at + 14 : at - 14 - size, 4)}px`;
  tooltip.style.left = beside(clientX, tooltip.offsetWidth, innerWidth);
  tooltip.style.top = beside(clientY, tooltip.offsetHeight, innerHeight);
}

function press(event) {
  if (event.button !== 0) return;
  click = pressed.size ? null : { at: pixelOf(event), node: nodeUnder(event) };
  pressed.set(event.pointerId, pixelOf(event));
  map.setPointerCapture(event.pointerId);
}

function move(event) {
  const before = pressed.get(event.pointerId);
  if (!before) return showTooltip(event.pointerType === "mouse" ? nodeUnder(event) : null, event);
  const now = pixelOf(event);
  if (click && distance(now, click.at) <= MOST_SLIP) return;
  click = null;
  pressed.set(event.pointerId, now);
  const other = [...pressed.values()].find((pixel) => pixel !== now);
  if (!other) return pan(now.left - before.left, now.top - before.top);
  // A pinch. What lies midway between the fingers stays there.
  pan((now.left - before.left) / 2, (now.top - before.top) / 2);
  const middle = { left: (now.left + other.left) / 2, top: (now.top + other.top) / 2 };
  zoomBy(Math.max(distance(now, other), 1) / Math.max(distance(before, other), 1), middle);
}

function release(event) {
  pressed.delete(event.pointerId);
  if (click && event.type === "pointerup") {
    // The first click has moved the names, so the second of a double click would hit another.
    const isSoon = lastClick && event.timeStamp - lastClick.time < DOUBLE_CLICK_MILLISECONDS;
    if (!isSoon || distance(click.at, lastClick.at) > MOST_SLIP) change({ node: click.node, matches: null });
    lastClick = { at: click.at, time: event.timeStamp };
  }
  click = null;
}

function turnWheel(event) {
  // The wheel scrolls a notebook until its map has been clicked.
  if (!hasAddress && !document.hasFocus() && !event.ctrlKey) return;
  event.preventDefault();
  // A pinch on a touchpad comes as short turns with the Control key.
  const pixels = event.deltaY * (event.deltaMode ? LINE_PIXELS : 1) * (event.ctrlKey ? 4 : 1);
  zoomBy(Math.exp(-pixels / WHEEL_PIXELS), pixelOf(event));
}

function pressKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(KEYS, event.key)) return;
  event.preventDefault();
  KEYS[event.key]();
}

export function startGestures() {
  map.addEventListener("pointerdown", press);
  map.addEventListener("pointermove", move);
  map.addEventListener("pointerup", release);
  map.addEventListener("pointercancel", release);
  map.addEventListener("pointerleave", () => showTooltip(null));
  map.addEventListener("wheel", turnWheel, { passive: false });
  map.addEventListener("keydown", pressKey);
  byId("zoom-in").addEventListener("click", KEYS["+"]);
  byId("zoom-out").addEventListener("click", KEYS["-"]);
  byId("zoom-all").addEventListener("click", KEYS[0]);
  watch(["view", "node"], () => showTooltip(null));
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.defaultPrevented) change(state.matches ? { matches: null } : { node: null });
  });
}
