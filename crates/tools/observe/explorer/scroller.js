// A list of any length, of which only the rows in view exist.

import { around, element } from "#explorer/dom.js";

export const ROW_HEIGHT = 20;
/** Browsers cap an element's height, so a longer list scrolls faster than its bar. */
const TALLEST = 8_000_000;
const SPARE_ROWS = 6;
/** Rows kept in sight above something that is scrolled to. */
const LEAD = 3;
/** Pixels kept in sight to its left, the gutter among them. */
const SIDE_LEAD = 90;

export class Scroller {
  count = 0;
  isDrawing = false;
  /** The next drawing scrolls sideways to the first text that is lit. */
  seeksLit = false;
  isPressed = false;
  drawnTop = -1;

  /** @param {(position: number) => HTMLElement} drawRow */
  constructor(drawRow) {
    this.drawRow = drawRow;
    this.window = element("div", "window");
    this.extent = element("div", "extent", this.window);
    this.element = element("div", "scroller", this.extent);
    this.element.tabIndex = -1;
    this.element.addEventListener("scroll", () => this.draw());
    this.element.addEventListener("pointerdown", () => {
      this.isPressed = true;
      const release = () => {
        this.isPressed = false;
        this.draw();
      };
      for (const type of ["pointerup", "pointercancel"]) addEventListener(type, release, { once: true });
    });
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** @param {number} count */
  resize(count) {
    this.count = count;
    this.extent.style.height = `${Math.min(TALLEST, (count + 1) * ROW_HEIGHT)}px`;
    this.draw();
  }

  /** How many pixels of rows pass for each one that is scrolled. */
  get gearing() {
    const [height, view] = [(this.count + 1) * ROW_HEIGHT, this.element.clientHeight];
    return height > TALLEST ? (height - view) / (TALLEST - view) : 1;
  }

  /** The position at the top of the view, which need not be whole. */
  get top() {
    return (this.element.scrollTop * this.gearing) / ROW_HEIGHT;
  }

  set top(position) {
    this.element.scrollTop = (position * ROW_HEIGHT) / this.gearing;
  }

  get pageSize() {
    return Math.floor(this.element.clientHeight / ROW_HEIGHT);
  }

  /** @param {number} position */
  isInView(position) {
    return position >= this.top && position + 1 <= this.top + this.pageSize;
  }

  /**
   * Scrolls no further than it must, as for a cursor.
   * @param {number} position
   */
  follow(position) {
    this.top = Math.min(position, Math.max(this.top, position + 2 - this.pageSize));
  }

  /**
   * Brings `first` into view, with as much up to `last` as fits.
   * @param {number} first
   * @param {number} last
   */
  reveal(first, last) {
    const rows = last - first + 1;
    const fits = rows <= this.pageSize - 2 * LEAD;
    if (this.isInView(first) && this.isInView(fits ? last : first + Math.min(rows - 1, LEAD))) return;
    this.top = first - Math.floor(fits ? (this.pageSize - rows) / 3 : Math.min(LEAD, this.pageSize / 4));
  }

  /** Draws once, before the next frame. */
  draw() {
    if (this.isDrawing) return;
    this.isDrawing = true;
    requestAnimationFrame(() => {
      this.isDrawing = false;
      // A closed pane is not told of a new program, so its rows may be gone.
      if (!this.element.isConnected) return;
      const { top, pageSize } = this;
      // New rows would drop the text that the user is selecting.
      const selection = getSelection();
      const hasText = selection?.isCollapsed === false && this.window.contains(selection.anchorNode);
      if ((this.isPressed || hasText) && top === this.drawnTop) return;
      this.drawnTop = top;
      const first = Math.max(0, Math.floor(top) - SPARE_ROWS);
      const rows = [];
      for (let position = first; position < Math.min(this.count, top + pageSize + SPARE_ROWS); position++) {
        const row = this.drawRow(position);
        row.dataset.position = String(position);
        rows.push(row);
      }
      this.window.style.top = `${Math.round(this.element.scrollTop + (first - top) * ROW_HEIGHT)}px`;
      this.window.replaceChildren(...rows);
      if (this.seeksLit) this.seekLit();
      // Keeps the widest width so far, lest the view jump sideways when a long row leaves it.
      const isShifted = this.element.scrollLeft > 0;
      this.extent.style.minWidth = isShifted ? `${this.element.scrollWidth}px` : "";
    });
  }

  seekLit() {
    this.seeksLit = false;
    const row = this.window.querySelector(".row:has(.lit)");
    if (!row) return;
    const pieces = row.querySelectorAll(".lit");
    const origin = this.window.getBoundingClientRect().left;
    const left = pieces[0].getBoundingClientRect().left - origin - SIDE_LEAD;
    const right = pieces[pieces.length - 1].getBoundingClientRect().right - origin;
    const width = this.element.clientWidth - (row.querySelector(".chips")?.clientWidth ?? 0);
    this.element.scrollLeft = left + 2 * SIDE_LEAD < width ? 0 : Math.min(left, right - width + SIDE_LEAD / 2);
  }

  /**
   * Calls `act` for a mouse event on a row. Rows are redrawn between press and release, so use the press for a click.
   * @param {"mousemove" | "mousedown"} type
   * @param {(position: number, event: MouseEvent) => void} act
   */
  on(type, act) {
    this.element.addEventListener(type, (event) => {
      const row = around(event, "[data-position]");
      if (row && event.button === 0) act(Number(row.dataset.position), event);
    });
  }
}
