// What explorer.py has worked out. A node is its position in these lists.

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

export const content = await unpack(document.getElementById("content").textContent);
export const { names, x, y, columns, colourings, prominent, edges } = content;
export const ids = content.hasNames ? columns[0].texts : names;
// On such a map every node can be told apart without zooming.
export const isSmall = names.length <= 300;

// The positions of a node's edges in the lists of `edges`.
export function edgesOf(node) {
  if (!edges) return [];
  const first = edges.starts[node];
  return Array.from({ length: edges.starts[node + 1] - first }, (_, at) => first + at);
}

// A node's nearest within one pool of nodes, which is usually a type. By default within its own.
export function nearestTo(node, pool = content.pools[node]) {
  const { nodes, cosines } = content.nearest[pool];
  const found = nodes[node].map((other, rank) => ({ node: other, cosine: (cosines[node][rank] / 100).toFixed(2) }));
  return found.filter((other) => other.node >= 0);
}

const typeTexts = columns.find(({ isType }) => isType)?.texts;
const nameCounts = new Map();
if (content.hasNames) for (const name of names) nameCounts.set(name, (nameCounts.get(name) ?? 0) + 1);

export const typeOf = (node) => typeTexts?.[node] ?? "";
export const sharesName = (node) => nameCounts.get(names[node]) > 1;
