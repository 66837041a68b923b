// Pieces of the page. Users' text gets there only as text nodes.

import { columns, ids, names, sharesName } from "./content.js";

const ROWS_AT_FIRST = 20;
const ROWS_PER_CLICK = 500;

export const byId = (id) => document.getElementById(id);
export const counted = (number) => number.toLocaleString("en");

export function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (children, onclick, className = "") =>
  element("button", children, { type: "button", onclick, className });

export function dataLines(node) {
  const filled = columns.filter(({ texts }) => texts[node]);
  return filled.map(({ title, texts }) =>
    element("div", [element("small", [title]), element("span", [texts[node]])], { className: "line" }),
  );
}

// A line that names a node, with its id if another has the same name.
export function nodeButton(node, note, onclick) {
  const id = sharesName(node) ? [element("small", [`id ${ids[node]}`])] : [];
  return button([element("span", [names[node], ...id]), element("small", [note])], onclick, "line");
}

// The first rows of a list of any length, and a button for more.
export function pagedList(items, rowOf) {
  const list = element("div", [], { className: "list" });
  let shown = 0;

  function extend(count) {
    const rows = items.slice(shown, shown + count).map(rowOf);
    shown += rows.length;
    list.append(...rows);
    const left = items.length - shown;
    if (left) {
      const text = left > ROWS_PER_CLICK ? `Show ${ROWS_PER_CLICK} more of ${counted(left)}` : `Show ${left} more`;
      list.append(button([text], showMore, "more"));
    }
    return rows;
  }

  function showMore({ currentTarget }) {
    extend(ROWS_PER_CLICK)[0].focus({ preventScroll: true });
    currentTarget.remove();
  }

  extend(ROWS_AT_FIRST);
  return list;
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", [], { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
