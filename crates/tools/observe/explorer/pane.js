// What all panes share, and the rows, folds and cursor of those that are lists.

import { GROUP_TITLES } from "#explorer/data.js";
import { counted, element } from "#explorer/dom.js";
import { Scroller } from "#explorer/scroller.js";
import { click, hover, select } from "#explorer/state.js";

/** @import { Group } from "#explorer/data.js" */
/** @import { Pointed } from "#explorer/state.js" */
/**
 * @typedef {object} Pane
 * @property {HTMLElement} body
 * @property {HTMLElement} summary Stands beside the title.
 * @property {(change: import("#explorer/state.js").Change, source: object | null) => void | Promise<void>} update
 * @property {(key: string) => boolean} press Says whether the key means something here.
 * @typedef {{ title: string, rows: number[], isOpen: boolean }} Fold Rows under one heading. With no title, always open.
 */

/**
 * The user's rows first, and the rest folded away.
 * @param {number} count
 * @param {(row: number) => Group} groupOf
 * @returns {Fold[]}
 */
export function foldsByGroup(count, groupOf) {
  /** @type {Record<Group, number[]>} */
  const rows = { user: [], library: [], runtime: [], support: [] };
  for (let row = 0; row < count; row++) rows[groupOf(row)].push(row);
  return /** @type {Group[]} */ (Object.keys(rows))
    .filter((group) => rows[group].length)
    .map((group) => ({
      title: group === "user" ? "" : GROUP_TITLES[group],
      rows: rows[group],
      isOpen: group === "user",
    }));
}

/**
 * @param {string} title
 * @param {string} detail
 * @param {boolean} isOpen
 */
export function foldRow(title, detail, isOpen) {
  return element("div", `row fold ${isOpen ? "open" : ""}`, element("span", "", title, element("small", "", detail)));
}

/**
 * What a list shows of its rows, and what they stand for.
 * @typedef {object} RowSource
 * @property {(row: number) => HTMLElement} drawRow
 * @property {(row: number, event?: MouseEvent) => Pointed | null} pointed Without an event, the keyboard is there.
 */

export class RowList {
  /** @type {Fold[]} */
  folds = [];
  /** The row at each position, or -1 less the number of the fold whose heading is there. */
  shown = new Int32Array();
  /** The position of each row, or -1. */
  positions = new Int32Array();
  /** The positions that are lit, rising. @type {number[]} */
  lit = [];
  cursor = 0;

  /** @param {RowSource} source */
  constructor(source) {
    this.source = source;
    this.scroller = new Scroller((position) => this.draw(position));
    this.scroller.on("mousemove", (position, event) => {
      const pointed = this.pointedAt(position, event);
      if (pointed) hover(pointed, source);
    });
    this.scroller.on("mousedown", (position, event) => {
      this.cursor = position;
      if (!this.toggle(position)) click(this.pointedAt(position, event) ?? { span: null }, source);
    });
  }

  /** @param {Fold[]} folds */
  setFolds(folds) {
    this.folds = folds;
    const rowCount = folds.reduce((count, { rows }) => Math.max(count, (rows.at(-1) ?? -1) + 1), 0);
    const shown = new Int32Array(rowCount + folds.length);
    this.positions = new Int32Array(rowCount).fill(-1);
    let count = 0;
    folds.forEach(({ title, rows, isOpen }, fold) => {
      if (title) shown[count++] = -1 - fold;
      for (const row of isOpen ? rows : []) {
        this.positions[row] = count;
        shown[count++] = row;
      }
    });
    this.shown = shown.subarray(0, count);
    this.scroller.resize(count);
  }

  /**
   * As `setFolds`, for the same list of a new program: what was open stays so.
   * @param {Fold[]} folds
   */
  renewFolds(folds) {
    for (const fold of folds) fold.isOpen = this.folds.find(({ title }) => title === fold.title)?.isOpen ?? fold.isOpen;
    this.setFolds(folds);
  }

  /** @param {number} position */
  draw(position) {
    const row = this.shown[position];
    const fold = this.folds[-1 - row];
    const drawn = fold ? foldRow(fold.title, counted(fold.rows.length, "line"), fold.isOpen) : this.source.drawRow(row);
    drawn.classList.toggle("cursor", position === this.cursor);
    return drawn;
  }

  /**
   * @param {number} position
   * @param {MouseEvent} [event]
   */
  pointedAt(position, event) {
    return this.shown[position] >= 0 ? this.source.pointed(this.shown[position], event) : null;
  }

  /**
   * Opens or closes the fold whose heading is at `position`, if there is one.
   * @param {number} position
   */
  toggle(position) {
    const fold = this.folds[-1 - this.shown[position]];
    if (fold) {
      fold.isOpen = !fold.isOpen;
      this.setFolds(this.folds);
    }
    return fold !== undefined;
  }

  /** @param {number} row */
  unfold(row) {
    const fold = this.positions[row] < 0 && this.folds.find(({ rows }) => rows.includes(row));
    if (!fold) return;
    fold.isOpen = true;
    this.setFolds(this.folds);
  }

  /**
   * Notes which rows are lit, and unless `goal` is empty, scrolls to those of `goal`.
   * @param {number[]} lit
   * @param {number[]} goal
   */
  light(lit, goal) {
    if (goal.length) this.unfold(goal[0]);
    const positions = (/** @type {number[]} */ rows) => rows.map((row) => this.positions[row]).filter((at) => at >= 0);
    this.lit = positions(lit).sort((one, other) => one - other);
    const [first, ...rest] = positions(goal.slice(0, this.scroller.pageSize));
    if (first !== undefined) {
      this.cursor = first;
      this.scroller.seeksLit = true;
      this.scroller.reveal(first, rest.findLast((at) => at - first < this.scroller.pageSize) ?? first);
    }
    this.scroller.draw();
  }

  /** @param {number} row */
  showFromTop(row) {
    this.unfold(row);
    this.cursor = this.positions[row];
    this.scroller.top = this.cursor - 1;
    this.scroller.draw();
  }

  /** @param {string} key */
  press(key) {
    const { cursor, lit, scroller } = this;
    if (key === "Enter") return this.toggle(cursor);
    if (key === "n" || key === "N") {
      const starts = lit.filter((position, at) => lit[at - 1] !== position - 1);
      const next = key === "n" ? starts.find((at) => at > cursor) : starts.findLast((at) => at < cursor);
      this.cursor = next ?? starts.at(key === "n" ? 0 : -1) ?? cursor;
      scroller.reveal(this.cursor, this.cursor);
      scroller.draw();
      return true;
    }
    const page = scroller.pageSize - 1;
    const step = {
      ArrowDown: 1,
      j: 1,
      ArrowUp: -1,
      k: -1,
      PageDown: page,
      PageUp: -page,
      End: Infinity,
      Home: -Infinity,
    }[key];
    if (step === undefined) return false;
    this.cursor = Math.max(0, Math.min(this.shown.length - 1, cursor + step));
    scroller.follow(this.cursor);
    select(this.pointedAt(this.cursor) ?? { span: null }, this.source, true);
    return true;
  }
}
