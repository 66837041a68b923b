// The selected node: its data, its nearest and its edges.

import { goTo } from "./camera.js";
import { content, edges, edgesOf, names, nearestTo } from "./content.js";
import { saveNodes } from "./csv.js";
import { button, byId, counted, dataLines, element, nodeButton, pagedList } from "./dom.js";
import { change, state, watch } from "./state.js";

// With more groups of edges than this, they start folded, so that all their headings can be seen.
const MOST_OPEN_GROUPS = 2;
const MOST_REMEMBERED = 30;

const panel = byId("node");
const left = new Map(); // by node: its panel when it was left
let shownNode;

function follow(node) {
  goTo(node);
  panel.focus({ preventScroll: true }); // the button that had the focus is gone
}

const link = (node, note) => nodeButton(node, note, () => follow(node));
const caption = (text) => element("small", [text], { className: "caption" });
const folder = (title, children, open) => element("details", [element("summary", title), ...children], { open });

// The node's own type comes first, and the others open on request.
function nearestSection(node) {
  const own = content.pools[node];
  const lines = (pool) => [caption("cosine"), ...nearestTo(node, pool).map((other) => link(other.node, other.cosine))];
  const others = [...content.nearest.keys()].filter((pool) => pool !== own);
  const title = (pool) => (others.length ? `Nearest: ${content.nearest[pool].title}` : "Nearest");
  return [
    element("h3", [title(own)]),
    element("div", lines(own), { id: "nearest" }),
    ...others.map((pool) => folder([title(pool)], lines(pool), false)),
  ];
}

// A relation is written as a sentence, with a gap for the nodes in the list.
function groupTitle(node, { relation, direction, isDislike }) {
  if (isDislike) return { out: "Low ratings given", in: "Low ratings received", "": "Low ratings" }[direction];
  if (!relation) return { out: "Outgoing", in: "Incoming", "": "Neighbours" }[direction];
  return { out: `${names[node]} ${relation} …`, in: `… ${relation} ${names[node]}`, "": relation }[direction];
}

function edgeGroups(node) {
  const byKind = new Map();
  for (const edge of edgesOf(node)) {
    const kind = edges.kinds[edge];
    if (!byKind.has(kind)) byKind.set(kind, []);
    byKind.get(kind).push(edge);
  }
  return [...byKind].sort(([one], [other]) => one - other).map(([kind, listed]) => ({ ...edges.groups[kind], listed }));
}

const detailOf = ({ codes, texts }, edge) => texts[codes[edge]];

function edgesSection(node) {
  const groups = edgeGroups(node);
  const folders = groups.map((group) => {
    const details = edges.details.filter((detail) => group.listed.some((edge) => detailOf(detail, edge)));
    const row = (edge) => link(edges.others[edge], details.map((detail) => detailOf(detail, edge) || "–").join(" · "));
    const heading = [groupTitle(node, group), " ", element("small", [`(${counted(group.listed.length)})`])];
    const lines = [caption(details.map(({ title }) => title).join(" · ")), pagedList(group.listed, row)];
    if (group.isDislike) lines.unshift(element("p", ["These do not count as edges."]));
    return folder(heading, lines, groups.length <= MOST_OPEN_GROUPS);
  });
  const omitted = edges.omitted[node];
  const note = omitted ? [element("p", [`${counted(omitted)} more are not on this map.`])] : [];
  return [element("h3", ["Edges"]), element("div", [...folders, ...note], { id: "edges" })];
}

// One table of the node, its nearest and its edges.
function saveSelection(node) {
  const lines = [{ node, list: "selected" }];
  content.nearest.forEach((_, pool) => {
    lines.push(...nearestTo(node, pool).map((other) => ({ ...other, list: "nearest" })));
  });
  for (const group of edges ? edgeGroups(node) : []) {
    for (const edge of group.listed) lines.push({ node: edges.others[edge], list: groupTitle(node, group), edge });
  }
  const details = (edges?.details ?? []).map((detail) => ({
    title: detail.title,
    texts: lines.map(({ edge }) => (edge === undefined ? "" : detailOf(detail, edge))),
    isNumeric: true,
  }));
  const leading = [
    { title: "list", texts: lines.map(({ list }) => list) },
    { title: "cosine", texts: lines.map(({ cosine }) => cosine ?? ""), isNumeric: true },
    ...details,
  ];
  saveNodes(
    "selection",
    lines.map((line) => line.node),
    leading,
  );
}

function introduction() {
  const texts = [
    `${counted(names.length)} ${names.length === 1 ? "node" : "nodes"}. Similar ones lie close together. Choose one to see its nearest.`,
  ];
  return [...texts, ...content.notes].map((text) => element("p", [text]));
}

function selection(node) {
  const actions = [button(["Save CSV"], () => saveSelection(node)), button(["Close"], () => change({ node: null }))];
  return [
    element("h2", [names[node]]),
    element("div", actions, { className: "actions" }),
    ...dataLines(node),
    ...nearestSection(node),
    ...(edges ? edgesSection(node) : []),
  ];
}

// Back shows a node's panel as it was left, with its open groups and its place.
function showPanel() {
  // Which of these scrolls depends on the window's width.
  const scrollers = [panel, panel.parentElement];
  left.delete(shownNode);
  left.set(shownNode, { children: [...panel.children], places: scrollers.map((scroller) => scroller.scrollTop) });
  if (left.size > MOST_REMEMBERED) left.delete(left.keys().next().value);

  shownNode = state.node;
  const earlier = state.isReturn ? left.get(shownNode) : undefined;
  panel.replaceChildren(...(earlier?.children ?? (shownNode === null ? introduction() : selection(shownNode))));
  scrollers.forEach((scroller, at) => {
    scroller.scrollTop = earlier?.places[at] ?? 0;
  });
}

export const startPanel = () => watch(["node"], showPanel);
