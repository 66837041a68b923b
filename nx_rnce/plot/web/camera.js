// Between the map's coordinates and the screen's pixels. Only the user's own moves change the view.

import { isSmall, names, nearestTo, prominent, x, y } from "./content.js";
import { byId } from "./dom.js";
import { change, extent, limitedZoom, shownTest, state } from "./state.js";

// Around the whole map, in pixels: the least, and as a share of the room.
const LEAST_MARGIN = 24;
const MARGIN_SHARE = 0.05;
// A node that is nearer than this to the rim counts as out of view.
const RIM = 16;

export const map = byId("map");

export function camera() {
  const { clientWidth: width, clientHeight: height } = map;
  const inner = (room) => Math.max(room - 2 * Math.max(LEAST_MARGIN, MARGIN_SHARE * room), 1);
  const { view } = state;
  const scale = view.zoom * Math.min(inner(width) / (extent.x || 1), inner(height) / (extent.y || 1));
  const left = (node) => width / 2 + (x[node] - view.x) * scale;
  const top = (node) => height / 2 - (y[node] - view.y) * scale;
  const sees = (node, rim = 0) =>
    Math.abs(x[node] - view.x) * scale < width / 2 - rim && Math.abs(y[node] - view.y) * scale < height / 2 - rim;
  return { width, height, scale, left, top, sees };
}

export function pan(right, down) {
  const { scale } = camera();
  const { view } = state;
  change({ view: { ...view, x: view.x - right / scale, y: view.y + down / scale } });
}

// The pixel `at` stays where it is. By default that is the centre.
export function zoomBy(factor, at) {
  const { width, height, scale } = camera();
  const { view } = state;
  const zoom = limitedZoom(view.zoom * factor);
  const shift = (1 - view.zoom / zoom) / scale;
  const [right, down] = at ? [at.left - width / 2, at.top - height / 2] : [0, 0];
  change({ view: { x: view.x + right * shift, y: view.y - down * shift, zoom } });
}

// Select a node, and move the map only if it is out of view.
export function goTo(node) {
  const view = camera().sees(node, RIM) ? state.view : { ...state.view, x: x[node], y: y[node] };
  change({ node, view });
}

// Select a node, and come close enough to tell most of its nearest apart. This never zooms out.
export function zoomTo(node) {
  if (isSmall) return goTo(node);
  const distances = nearestTo(node).map((other) => Math.hypot(x[other.node] - x[node], y[other.node] - y[node]));
  const toFifth = distances.sort((one, other) => one - other)[4] ?? 0;
  const reach = Math.max(1.5 * toFifth, Math.max(extent.x, extent.y) / Math.sqrt(names.length));
  const { width, height, scale } = camera();
  const factor = Math.max(Math.min(width, height) / 2 / reach / scale, 1);
  change({ node, view: { x: x[node], y: y[node], zoom: limitedZoom(state.view.zoom * factor) } });
}

// The shown node that is nearest to a pixel, within `reach`, or null.
export function nodeAt(at, reach) {
  const { left, top } = camera();
  const isShown = shownTest();
  let found = null;
  let least = reach ** 2;
  for (const node of prominent) {
    const squared = (left(node) - at.left) ** 2 + (top(node) - at.top) ** 2;
    if (squared < least && (isShown(node) || node === state.node)) [found, least] = [node, squared];
  }
  return found;
}
