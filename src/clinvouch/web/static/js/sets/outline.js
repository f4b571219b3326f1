// Arranging rows as a tree, doubtful codes first. Nothing here touches the page.

import { keyOf } from "./model.js";
import { VIEWS } from "./states.js";

/** Lower comes first. */
export const urgencyOf = (row) => (row.conflict ? 0 : VIEWS.suspect(row) ? 1 : row.pending ? 2 : 3);

export const familyOf = (row) => ({ system: row.system, ...(row.path[0] ?? row) });

/** The top branches that hold the most included codes. */
export function largestFamilies(rows, most = 3) {
  const included = [...rows].filter((row) => row.verdict === "include");
  const families = [...Map.groupBy(included, (row) => keyOf(familyOf(row))).values()];
  const largest = families.sort((a, b) => b.length - a.length).slice(0, most);
  return largest.map((members) => ({ ...familyOf(members[0]), size: members.length }));
}

/**
 * The top nodes for `entries`, each `{ row, urgency }`.
 * A node has the `keys` of the rows at or below it; a branch also has `children`.
 */
export function outline(entries) {
  const top = { children: [] };
  const branches = new Map();
  const above = new Set(entries.flatMap(({ row }) => row.path.map(({ code }) => keyOf({ ...row, code }))));
  for (const { row, urgency } of entries) {
    const [key, { system, code, display }, probability] = [keyOf(row), row, row.probability ?? 1];
    let parent = top;
    // A code that has others below it is the first line of its own branch.
    for (const step of above.has(key) ? [...row.path, { code, display }] : row.path) {
      const id = `${parent.id ?? system}/${step.code}`;
      if (!branches.has(id)) {
        branches.set(id, { id, system, ...step, children: [], keys: [], urgency, probability });
        parent.children.push(branches.get(id));
      }
      parent = branches.get(id);
      parent.keys.push(key);
      parent.urgency = Math.min(parent.urgency, urgency);
      parent.probability = Math.max(parent.probability, probability);
    }
    parent.children.push({ id: key, system, code, display, keys: [key], urgency, probability });
  }
  return top.children.map(tidy).sort((a, b) => a.urgency - b.urgency || b.probability - a.probability);
}

/** The nodes to show, in order, each with its `depth` and `parent`. */
export function visibleLines(nodes, closed, parent = null, lines = []) {
  for (const node of nodes) {
    lines.push(Object.assign(node, { parent, depth: parent ? parent.depth + 1 : 0 }));
    if (node.children && !closed.has(node.id)) visibleLines(node.children, closed, node, lines);
  }
  return lines;
}

/** A branch with one child says nothing that the child does not. */
function tidy(node) {
  if (!node.children) return node;
  node.children = node.children.map(tidy).sort((a, b) => a.urgency - b.urgency || (a.code < b.code ? -1 : 1));
  return node.children.length === 1 ? node.children[0] : node;
}
