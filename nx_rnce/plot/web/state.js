// The one state that everything is drawn from. The page's address holds it, so reload and Back work.

import { colourings, ids, isSmall, names, x, y } from "./content.js";

// Browsers limit how often the address may change, so it follows the view only after a pause.
const PAUSE_MILLISECONDS = 200;
const MOST_ZOOM = 5000;

const largest = (numbers) => numbers.reduce((one, other) => Math.max(one, other));
export const extent = { x: largest(x), y: largest(y) };
// A view is its centre, and how many times larger it is drawn than the whole map would be.
export const WHOLE_MAP = { x: extent.x / 2, y: extent.y / 2, zoom: 1 };

const DEFAULTS = {
  node: null,
  colouring: 0,
  hidden: colourings.map(() => []), // for each colouring, the codes of the categories that are not shown
  view: WHOLE_MAP,
  hasTags: isSmall || names.some((name) => Number.isNaN(Number(name))), // on a large map, bare numbers are clutter
  theme: null, // that of the system
};
// These make a step that Back can undo.
const STEPS = ["node", "colouring", "hidden"];

// In a notebook's frame the page has no address.
export const hasAddress = location.protocol !== "about:";
const listeners = [];
let addressTimer;

// `matches` are those of a search that is open, and `isReturn` says that Back or Forward made the latest change.
export const state = { ...DEFAULTS, ...readAddress(), matches: null, isReturn: false };

export const limitedZoom = (zoom) => Math.min(Math.max(zoom, 0.5), MOST_ZOOM);

// Call `draw` now, and whenever one of these parts of the state has changed.
export function watch(parts, draw) {
  listeners.push({ parts, draw });
  draw();
}

export function change(changes) {
  const isStep = STEPS.some((part) => part in changes && changes[part] !== state[part]);
  clearTimeout(addressTimer);
  if (isStep) writeAddress("replaceState");
  apply({ ...changes, isReturn: false });
  if (isStep) writeAddress("pushState");
  else addressTimer = setTimeout(writeAddress, PAUSE_MILLISECONDS, "replaceState");
}

// A test of whether a node is shown. What is hidden under one colouring stays hidden under the others.
export function shownTest() {
  const filters = colourings.flatMap(({ codes, colours }, at) => {
    const hidden = state.hidden[at];
    return hidden.length ? [{ codes, isShown: colours.map((_, code) => !hidden.includes(code)) }] : [];
  });
  return (node) => filters.every(({ codes, isShown }) => isShown[codes[node]]);
}

function apply(changes) {
  const changed = Object.keys(changes).filter((part) => changes[part] !== state[part]);
  Object.assign(state, changes);
  for (const { parts, draw } of listeners) if (parts.some((part) => changed.includes(part))) draw();
}

function writeAddress(method) {
  if (!hasAddress) return;
  const { node, colouring, hidden, view, hasTags, theme } = state;
  const fields = new URLSearchParams();
  if (node !== null) fields.set("node", ids[node]);
  if (colouring) fields.set("colour", colourings[colouring].title);
  hidden.forEach((codes, at) => {
    if (codes.length) fields.set(`hide.${colourings[at].title}`, codes.join("-"));
  });
  if (view !== WHOLE_MAP) fields.set("view", [Math.round(view.x), Math.round(view.y), view.zoom.toFixed(3)].join("_"));
  if (hasTags !== DEFAULTS.hasTags) fields.set("names", hasTags ? "on" : "off");
  if (theme) fields.set("theme", theme);
  history[method](null, "", `#${fields}`);
}

// What the address says, as far as it fits this page.
function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const node = ids.indexOf(fields.get("node"));
  const [centreX, centreY, zoom] = (fields.get("view") ?? "").split("_").map(Number);
  const hasView = Number.isFinite(centreX + centreY + zoom) && zoom > 0;
  const colouring = colourings.findIndex(({ title }) => title === fields.get("colour"));
  return {
    node: node < 0 ? null : node,
    colouring: Math.max(colouring, 0),
    hidden: colourings.map(({ title }) => fields.get(`hide.${title}`)?.split("-").map(Number) ?? []),
    view: hasView ? { x: centreX, y: centreY, zoom: Math.min(zoom, MOST_ZOOM) } : WHOLE_MAP,
    hasTags: fields.has("names") ? fields.get("names") === "on" : DEFAULTS.hasTags,
    theme: ["light", "dark"].find((theme) => theme === fields.get("theme")) ?? null,
  };
}

addEventListener("popstate", () => {
  clearTimeout(addressTimer);
  apply({ ...readAddress(), theme: state.theme, matches: null, isReturn: true });
});
