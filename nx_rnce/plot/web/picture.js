// The map as a PNG file, with its title and legend.

import { map } from "./camera.js";
import { colourings, content } from "./content.js";
import { byId, download, element } from "./dom.js";
import { state } from "./state.js";
import { TAG_FONT } from "./tags.js";
import { palette, themeColour } from "./theme.js";

// In pixels.
const LEGEND_WIDTH = 260;
const ROW_HEIGHT = 18;

// A colour, or none, and a text for each row.
function legendRows() {
  const { title, texts, ticks } = colourings[state.colouring];
  const colours = palette();
  const headings = [content.title, title].filter(Boolean).map((text) => [null, text]);
  const highest = colours.length - 2;
  const levels = (ticks ?? []).map((tick, at) => [colours[Math.round((at * highest) / (ticks.length - 1))], tick]);
  const shown = [...byId("legend").querySelectorAll("input:checked")].map(({ value }) => [
    colours[value],
    texts[value],
  ]);
  return [...headings, ...levels.reverse(), ...shown];
}

export function savePicture() {
  const rows = legendRows();
  const [width, height] = [map.clientWidth + LEGEND_WIDTH, Math.max(map.clientHeight, (rows.length + 1) * ROW_HEIGHT)];
  const picture = element("canvas", [], { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const copy = picture.getContext("2d");
  copy.scale(devicePixelRatio, devicePixelRatio);
  copy.fillStyle = copy.strokeStyle = themeColour("paper");
  copy.fillRect(0, 0, width, height);
  copy.drawImage(map.querySelector("canvas"), 0, 0, map.clientWidth, map.clientHeight);

  const ink = themeColour("ink");
  Object.assign(copy, { font: TAG_FONT, textBaseline: "middle", lineWidth: 3, lineJoin: "round" });
  rows.forEach(([colour, text], row) => {
    const [left, top] = [map.clientWidth + 8, (row + 1) * ROW_HEIGHT];
    copy.fillStyle = colour;
    if (colour) copy.fillRect(left, top - 5, 10, 10);
    copy.fillStyle = ink;
    copy.fillText(text, colour ? left + 16 : left, top, LEGEND_WIDTH - 32);
  });
  copy.textAlign = "center";
  for (const { textContent, offsetLeft, offsetTop } of byId("tags").children) {
    copy.strokeText(textContent, offsetLeft, offsetTop);
    copy.fillText(textContent, offsetLeft, offsetTop);
  }
  picture.toBlob((blob) => download("map.png", blob));
}
