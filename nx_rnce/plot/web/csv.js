// A selection of nodes as a file for a spreadsheet.

import { columns, content, names } from "./content.js";
import { download } from "./dom.js";

// Without this mark, Excel does not read the file as UTF-8.
const BYTE_ORDER_MARK = "\ufeff";

// A spreadsheet would run a text that begins like a formula. After an apostrophe it stays text.
function cell(text, isNumeric = false) {
  if (isNumeric) return text;
  const safe = /^(\s*[=+\-@]|[\t\r'])/.test(text) ? `'${text}` : text;
  return `"${safe.replaceAll('"', '""')}"`;
}

// A line for each node with its data, after the `leading` columns. Those have a text for each line.
export function saveNodes(name, nodes, leading = []) {
  const data = columns.map((column) => ({ ...column, texts: column.exactTexts ?? column.texts }));
  const byNode = [{ title: content.hasNames ? "name" : "id", texts: names }, ...data];
  const titles = [...leading, ...byNode].map(({ title }) => title);
  const header = titles.map((title, at) => cell(titles.indexOf(title) < at ? `${title} (2)` : title));
  const lines = nodes.map((node, line) => [
    ...leading.map(({ texts, isNumeric }) => cell(texts[line], isNumeric)),
    ...byNode.map(({ texts, isNumeric }) => cell(texts[node], isNumeric)),
  ]);
  const text = [header, ...lines].map((cells) => `${cells.join(",")}\r\n`).join("");
  download(`${name}.csv`, new Blob([BYTE_ORDER_MARK, text], { type: "text/csv" }));
}
