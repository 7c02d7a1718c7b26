// The blocks of a function of MIR or the portable IR, and the jumps between them, as the compiler gave them.

/** @import { Body } from "#explorer/listing.js" */
/**
 * @typedef {{ label: string, rows: number[] }} Block
 * @typedef {{ from: number, to: number, kind: "jump" | "then" | "else" }} Edge
 */

/**
 * @param {Body} body
 * @returns {{ blocks: Block[], edges: Edge[] }}
 */
export function controlFlow({ listing, first, count, flow }) {
  const blocks = flow.map(({ row }, number) => {
    const length = (flow[number + 1]?.row ?? count) - row - 1;
    const rows = Array.from({ length }, (_, at) => first + row + 1 + at);
    return { label: listing.rows[first + row].replace(":", ""), rows: rows.filter((at) => listing.isInstruction(at)) };
  });
  const edges = flow.flatMap(({ exits, branches }, from) =>
    exits.map((to, at) => /** @type {Edge} */ ({ from, to, kind: branches ? ["then", "else"][at] : "jump" })),
  );
  return { blocks, edges };
}
