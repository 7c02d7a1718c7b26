// One stage's rows, with the source that each stands for.

import { contains, lastAtMost, model } from "#explorer/data.js";
import { nodeSpan } from "#explorer/sources.js";

/** @import { Span } from "#explorer/data.js" */
/** @import { Pointed } from "#explorer/state.js" */
/**
 * @typedef {[text: string, runs: number[], sections: [number, number, number, Flow][], bytes: string]} Chunk
 * @typedef {{ row: number, exits: number[], branches: boolean }[]} Flow Blocks, as `src/flow.rs` describes them.
 * @typedef {{ subject: number, first: number, count: number, flow: Flow }} Section A file's `subject` is -1 less its number.
 * @typedef {Section & { listing: Listing }} Body The rows of one function.
 * @typedef {Span & { from: number, to: number, node: number }} Part Columns of a row of HIR that show one node.
 */

const NO_ORIGIN = -1;
const FIRST_REASON = -3;
const RUN_FIELDS = 5;

/**
 * Why an instruction has no node, if that is so.
 * @param {number | undefined} node
 * @returns {string | undefined}
 */
export function reasonOf(node) {
  return model.reasons[FIRST_REASON - (node ?? 0)];
}

export class Listing {
  /**
   * @param {Chunk} chunk
   * @param {boolean} hasParts Whether a row shows several nodes, each after its `#N`.
   */
  constructor([text, runs, sections, bytes], hasParts) {
    this.rows = text.split("\n").slice(0, -1);
    this.bytes = bytes ? bytes.split("\n") : null;
    this.hasParts = hasParts;
    /** @type {Section[]} */
    this.sections = sections.map(([subject, first, count, flow]) => ({ subject, first, count, flow }));
    const column = () => new Int32Array(this.rows.length);
    this.nodes = column();
    this.starts = column();
    this.ends = column();
    this.inlined = column();
    for (let at = 0, row = 0; at < runs.length; at += RUN_FIELDS) {
      for (const end = row + runs[at]; row < end; row++) {
        this.nodes[row] = runs[at + 1];
        this.starts[row] = runs[at + 2];
        this.ends[row] = runs[at + 2] + runs[at + 3];
        this.inlined[row] = runs[at + 4];
      }
    }
    /** @type {Part[][]} */
    this.parts = hasParts ? this.rows.map(partsOf) : [];
  }

  /** @param {number} subject */
  sectionOf(subject) {
    return this.sections.find((section) => section.subject === subject);
  }

  /** @param {number} row */
  sectionAt(row) {
    const section = this.sections[lastAtMost(this.sections.length, (at) => this.sections[at].first, row)];
    return section && row >= section.first && row < section.first + section.count ? section : undefined;
  }

  /**
   * @param {number} row
   * @returns {Span | null}
   */
  span(row) {
    return this.starts[row] < 0 ? null : { start: this.starts[row], end: this.ends[row] };
  }

  /** @param {number} row */
  isInstruction(row) {
    return this.nodes[row] !== NO_ORIGIN;
  }

  /**
   * @param {number} row
   * @param {number} [column]
   * @returns {Pointed}
   */
  pointed(row, column = 0) {
    const number = this.sectionAt(row)?.subject ?? -1;
    const subject = number < 0 ? undefined : number;
    const part = this.parts[row]?.findLast(({ from }) => from <= column);
    if (part) return { span: { start: part.start, end: part.end }, node: part.node, subject };
    return { span: this.span(row), node: this.nodes[row], inlined: this.inlined[row], subject };
  }

  /**
   * The rows that come from within `span`, and of those, the ones that come from just that.
   * If there are none, `around` has the rows of the nearest thing that holds it.
   * @param {Span} span
   * @param {{ first: number, count: number }} [range]
   */
  find(span, { first, count } = { first: 0, count: this.rows.length }) {
    const { starts, ends, hasParts, parts } = this;
    /** @type {{ within: number[], exact: number[], around: number[] }} */
    const found = { within: [], exact: [], around: [] };
    let shortest = Infinity;
    for (let row = first; row < first + count; row++) {
      const start = starts[row];
      const end = ends[row];
      if (hasParts ? parts[row].some((part) => contains(span, part)) : start >= span.start && end <= span.end) {
        found.within.push(row);
        if (start === span.start && end === span.end) found.exact.push(row);
      } else if (start >= 0 && start <= span.start && end >= span.end && end - start <= shortest) {
        if (end - start < shortest) [shortest, found.around] = [end - start, []];
        found.around.push(row);
      }
    }
    return found.within.length ? { ...found, around: [] } : found;
  }
}

/**
 * A node's part runs up to the next marker, less the brackets and commas that belong to the nodes around it.
 * @param {string} text
 * @returns {Part[]}
 */
function partsOf(text) {
  const markers = [...text.matchAll(/"(?:[^"\\]|\\.)*"|#(\d+) /g)].filter((match) => match[1]);
  return markers.map((marker, at) => {
    const [node, from] = [Number(marker[1]), marker.index];
    const own = text.slice(from, markers[at + 1]?.index).replace(/[), ]+(?:then|do|else|next|=|\.\.=?)? ?$/, "");
    return { ...nodeSpan(node), from, to: from + own.length, node };
  });
}
