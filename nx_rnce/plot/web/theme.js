// Light and dark.

import { colourings } from "./content.js";
import { byId } from "./dom.js";
import { change, state, watch } from "./state.js";

// The colour that colours.py gives a node without a value, and what it becomes in the dark.
export const NO_VALUE = "#c7c7c7";
const NO_VALUE_IN_THE_DARK = "#414a54";
const LEAST_BRIGHTNESS_IN_THE_DARK = 95;

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const isDark = () => (state.theme ? state.theme === "dark" : systemIsDark.matches);

export const channels = (colour) => [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
export const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// The colour of each code of the present colouring.
export function palette() {
  const { colours } = colourings[state.colouring];
  return isDark() ? colours.map(visibleInTheDark) : colours;
}

function visibleInTheDark(colour) {
  if (colour === NO_VALUE) return NO_VALUE_IN_THE_DARK;
  const [red, green, blue] = channels(colour);
  const lacking = Math.max(LEAST_BRIGHTNESS_IN_THE_DARK - (0.3 * red + 0.59 * green + 0.11 * blue), 0);
  const lifted = [red, green, blue].map((channel) => Math.min(Math.round(channel + lacking), 255));
  return `#${lifted.map((channel) => channel.toString(16).padStart(2, "0")).join("")}`;
}

export function startTheme() {
  watch(["theme", "systemTheme"], () => {
    document.documentElement.dataset.theme = isDark() ? "dark" : "light";
    byId("dark").checked = isDark();
  });
  byId("dark").addEventListener("change", ({ target }) => change({ theme: target.checked ? "dark" : "light" }));
  systemIsDark.addEventListener("change", ({ matches }) => change({ systemTheme: matches }));
}
