// The menu of colourings, and the legend, in which each category can be hidden.

import { colourings, names } from "./content.js";
import { saveNodes } from "./csv.js";
import { byId, counted, element } from "./dom.js";
import { change, shownTest, state, watch } from "./state.js";
import { palette } from "./theme.js";

const legend = byId("legend");

const hide = (codes) => change({ hidden: state.hidden.with(state.colouring, codes) });

function entry(text, colour, code, count) {
  const box = element("input", [], { type: "checkbox", value: code });
  box.style.setProperty("--colour", colour);
  return element("label", [box, element("span", [text]), element("small", [counted(count)])], { className: "entry" });
}

function colourBar(colours, ticks) {
  const bar = element("div", [], { className: "bar" });
  bar.style.background = `linear-gradient(to top, ${colours.join(",")})`;
  const texts = ticks.map((tick) => element("span", [tick]));
  return element("div", [bar, element("div", texts, { className: "ticks" })], { className: "scale" });
}

function showLegend() {
  const { codes, texts, ticks } = colourings[state.colouring];
  const colours = palette();
  const counts = texts.map(() => 0);
  for (const code of codes) counts[code]++;
  // Of a scale, only the last code is a category: the nodes without a value.
  const listed = [...texts.keys()].slice(ticks ? -1 : 0).filter((code) => counts[code]);
  const entries = listed.map((code) => entry(texts[code], colours[code], code, counts[code]));
  legend.replaceChildren(...(ticks ? [colourBar(colours.slice(0, -1), ticks)] : []), ...entries);
  byId("hide-all").hidden = Boolean(ticks);
  byId("colour").selectedIndex = state.colouring;
  showHidden();
}

// The boxes are kept, so that one which has the keyboard's focus does not lose it.
function showHidden() {
  const hidden = names.length - [...names.keys()].filter(shownTest()).length;
  byId("hidden-count").textContent = hidden ? `${counted(hidden)} hidden` : "";
  byId("show-all").disabled = !hidden;
  for (const box of legend.querySelectorAll("input")) box.checked = !state.hidden[state.colouring].includes(+box.value);
}

export function startLegend() {
  byId("colour").append(...colourings.map(({ title }) => element("option", [title])));
  watch(["colouring", "theme", "systemTheme"], showLegend);
  watch(["hidden"], showHidden);
  watch(["hasTags"], () => {
    byId("naming").checked = state.hasTags;
  });
  byId("colour").addEventListener("change", ({ target }) => change({ colouring: target.selectedIndex }));
  byId("naming").addEventListener("change", ({ target }) => change({ hasTags: target.checked }));
  legend.addEventListener("change", () =>
    hide([...legend.querySelectorAll(":not(:checked)[value]")].map((box) => +box.value)),
  );
  byId("show-all").addEventListener("click", () => change({ hidden: colourings.map(() => []) }));
  byId("hide-all").addEventListener("click", () => hide([...colourings[state.colouring].texts.keys()]));
  byId("save-shown").addEventListener("click", () => saveNodes("nodes", [...names.keys()].filter(shownTest())));
}
