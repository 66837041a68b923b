// Names on the map, as many as fit.

import { names } from "./content.js";
import { byId, element } from "./dom.js";
import { state } from "./state.js";

export const TAG_FONT = "12px system-ui, sans-serif";
const LONGEST_TAG = 32;
const HALF_HEIGHT = 7;
// Of this many candidates for each tag, the search for room gives up.
const TRIES_PER_TAG = 10;
// The first few are named even where that covers points.
const ALWAYS_NAMED = 2;

const ruler = document.createElement("canvas").getContext("2d");

// Cut in the middle, since long names often differ only in their ends.
function shortened(name) {
  const letters = [...name];
  if (letters.length <= LONGEST_TAG) return name;
  return [...letters.slice(0, LONGEST_TAG / 2 + 4), "…", ...letters.slice(5 - LONGEST_TAG / 2)].join("");
}

// A box is its centre, and half of its width and height.
const overlap = (one, other) =>
  Math.abs(one.left - other.left) < one.halfWidth + other.halfWidth &&
  Math.abs(one.top - other.top) < one.halfHeight + other.halfHeight;

// Above and below a point, beside it, and at its corners.
function placesAround(left, top, halfWidth) {
  const beside = halfWidth + 9;
  const corner = halfWidth + 4;
  const places = [];
  for (const [right, down] of [
    [0, 16],
    [beside, 0],
    [corner, 14],
    [corner, -14],
  ]) {
    for (const sign of [-1, 1]) {
      places.push({ left: left + sign * right, top: top + sign * down, halfWidth, halfHeight: HALF_HEIGHT });
    }
  }
  return places;
}

// Name up to `most` of the nodes, in their order. No tag covers another, or a point of the nodes `kept` free.
export function writeTags(lens, nodes, { kept = [], most, spacing = 0 }) {
  const points = kept.map((node) => ({ left: lens.left(node), top: lens.top(node), halfWidth: 5, halfHeight: 5 }));
  const taken = [];
  const isInside = ({ left, top, halfWidth }) =>
    left > halfWidth && left < lens.width - halfWidth && top > HALF_HEIGHT && top < lens.height - HALF_HEIGHT;
  const isFree = (box, obstacles) => isInside(box) && !obstacles.some((other) => overlap(box, other));
  const tags = [];
  for (const node of nodes.slice(0, TRIES_PER_TAG * most)) {
    const text = shortened(names[node]);
    const isSelected = node === state.node;
    ruler.font = isSelected ? `bold ${TAG_FONT}` : TAG_FONT;
    const places = placesAround(lens.left(node), lens.top(node), ruler.measureText(text).width / 2 + 2);
    const free = places.filter((place) => isFree(place, taken));
    const box = free.find((place) => isFree(place, points)) ?? (tags.length < ALWAYS_NAMED ? free[0] : undefined);
    if (!box) continue;
    taken.push({ ...box, halfWidth: box.halfWidth + spacing, halfHeight: box.halfHeight + spacing });
    const tag = element("span", [text], { className: isSelected ? "tag selected" : "tag" });
    Object.assign(tag.style, { left: `${box.left}px`, top: `${box.top}px` });
    tag.dataset.node = node;
    if (tags.push(tag) === most) break;
  }
  byId("tags").replaceChildren(...tags);
}
