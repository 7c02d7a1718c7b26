// Finds the blocks of a function of MIR or the portable IR, and the jumps between them.

/** @import { Body } from "#explorer/listing.js" */
/**
 * @typedef {{ label: string, rows: number[] }} Block
 * @typedef {{ from: number, to: number, kind: "jump" | "then" | "else" }} Edge
 */

/**
 * @param {Body} body
 * @returns {{ blocks: Block[], edges: Edge[] }}
 */
export function controlFlow({ listing, first, count }) {
  /** @type {Block[]} */
  const blocks = [];
  for (let row = first; row < first + count; row++) {
    const label = /^(bb?\d+):(?: cold)?$/.exec(listing.rows[row])?.[1];
    if (label) blocks.push({ label, rows: [] });
    else if (listing.isInstruction(row)) blocks.at(-1)?.rows.push(row);
  }
  const numbers = new Map(blocks.map(({ label }, number) => [label, number]));
  const edges = blocks.flatMap(({ rows }, from) => {
    const last = listing.rows[rows.at(-1) ?? -1] ?? "";
    const exit = /^ +(?:i\d+ +)?(jump|branch|switch) /.exec(last)?.[1];
    const labels = exit ? (last.match(/(?<=[ []) ?bb?\d+(?=[,\] ]|$)/g) ?? []).map((label) => label.trim()) : [];
    const targets = exit === "branch" ? labels.slice(-2) : [...new Set(labels)];
    return targets.flatMap((label, at) => {
      const [to, kind] = [numbers.get(label), exit === "branch" ? (at === 0 ? "then" : "else") : "jump"];
      return to === undefined ? [] : [/** @type {Edge} */ ({ from, to, kind })];
    });
  });
  return { blocks, edges };
}
