// The search. A node matches if each word occurs in its name, its id or its data, in any order.

import { zoomTo } from "./camera.js";
import { columns, content, ids, names, prominent, typeOf } from "./content.js";
import { saveNodes } from "./csv.js";
import { byId, counted, nodeButton, pagedList } from "./dom.js";
import { change, shownTest, state, watch } from "./state.js";

// Letters that Unicode does not take for a plain letter with a mark.
const PLAIN_LETTERS = {
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  ħ: "h",
  ı: "i",
  ß: "ss",
  æ: "ae",
  œ: "oe",
  þ: "th",
  ς: "σ",
  "’": "",
  "'": "",
};
const ODD_LETTER = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");

const searchBox = byId("search");
const found = byId("found");
let index;

// Without case, accents or repeated spaces.
function folded(text) {
  const lower = text.toLowerCase();
  const plain = /^[ -~]*$/.test(lower) ? lower : lower.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  return plain
    .replace(ODD_LETTER, (letter) => PLAIN_LETTERS[letter])
    .replace(/\s+/g, " ")
    .trim();
}

// An entry for each node, those with most edges first.
function makeIndex() {
  const searched = columns.filter(({ isSearched }) => isSearched);
  return prominent.map((node) => {
    const name = folded(names[node]);
    const id = content.hasNames ? folded(ids[node]) : name;
    const lines = ["", name, id, ...searched.map(({ texts }) => folded(texts[node])), ""].join("\n");
    return { node, name, id, lines };
  });
}

// The best matches come first.
function matchesOf(typed) {
  index ??= makeIndex();
  const phrase = folded(typed);
  const words = phrase.split(" ");
  const [afterType, asLine, afterSpaces] = [`:${phrase}`, `\n${phrase}\n`, words.map((word) => ` ${word}`)];

  function rankOf({ node, name, id, lines }) {
    if (id === phrase || name === phrase) return ids[node] === typed ? 0 : 1;
    if (id.endsWith(afterType)) return 2;
    if (name.startsWith(phrase)) return 3;
    if (words.every((word, at) => name.startsWith(word) || name.includes(afterSpaces[at]))) return 4;
    if (lines.includes(asLine)) return 5;
    return words.every((word) => name.includes(word)) ? 6 : 7;
  }

  const byRank = Array.from({ length: 8 }, () => []);
  for (const entry of index) {
    if (words.every((word) => entry.lines.includes(word))) byRank[rankOf(entry)].push(entry.node);
  }
  // "Genre 3" means that value, and not every node with a genre and a 3 somewhere.
  if (byRank[5].length) byRank.pop();
  return [].concat(...byRank);
}

function choose(node) {
  closeMatches();
  zoomTo(node);
  byId("node").focus({ preventScroll: true });
}

const closeMatches = () => change({ matches: null });

function showMatches() {
  const typed = searchBox.value.trim();
  if (!typed) return closeMatches();
  const all = matchesOf(typed);
  const matches = all.filter(shownTest());
  const count = matches.length === 1 ? "1 match" : `${counted(matches.length)} matches`;
  const hidden = matches.length < all.length ? `, and ${counted(all.length - matches.length)} hidden` : "";
  byId("match-count").textContent = all.length ? count + hidden : "No node on the map matches.";
  byId("save-matches").hidden = !matches.length;
  byId("matches").replaceChildren(pagedList(matches, (node) => nodeButton(node, typeOf(node), () => choose(node))));
  change({ matches });
  found.scrollTop = 0;
}

function pressInSearch(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const isInBox = event.target === searchBox;
  if (found.hidden && isInBox && (step || event.key === "Enter")) showMatches();
  if (found.hidden) return;
  if (step) {
    const stops = [searchBox, ...byId("matches").querySelectorAll("button")];
    (stops[stops.indexOf(event.target) + step] ?? event.target).focus();
  } else if (event.key === "Escape") {
    searchBox.focus();
    closeMatches();
  } else if (event.key === "Enter" && isInBox && !event.isComposing) {
    if (state.matches.length) choose(state.matches[0]);
  } else return;
  event.preventDefault();
}

export function startSearch() {
  const header = searchBox.parentElement;
  watch(["matches"], () => {
    found.hidden = state.matches === null;
  });
  searchBox.addEventListener("input", showMatches);
  searchBox.addEventListener("click", showMatches);
  header.addEventListener("keydown", pressInSearch);
  byId("save-matches").addEventListener("click", () => saveNodes("matches", state.matches));
  // The matches stay while the user moves the map, on which they are marked.
  for (const type of ["pointerdown", "focusin"]) byId("sheet").addEventListener(type, closeMatches);
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === searchBox) return;
    event.preventDefault();
    searchBox.focus();
    searchBox.select();
  });
  if (searchBox.value) showMatches(); // typed while the page loaded
  setTimeout(() => {
    index ??= makeIndex();
  }, 100);
}
