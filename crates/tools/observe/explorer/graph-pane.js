// Draws the control-flow graph of one function. Only the blocks and edges in view exist.

import { loadBody, loadBodyAfter } from "#explorer/build.js";
import { model } from "#explorer/data.js";
import { around, button, element } from "#explorer/dom.js";
import { controlFlow } from "#explorer/flow.js";
import { layOut } from "#explorer/graph-layout.js";
import { highlight, LANGUAGES } from "#explorer/highlight.js";
import { lightOf } from "#explorer/rows.js";
import { click, hover, select, state } from "#explorer/state.js";

/** @import { Block } from "#explorer/flow.js" */
/** @import { Route } from "#explorer/graph-layout.js" */
/** @import { Listing } from "#explorer/listing.js" */
/** @import { Pane } from "#explorer/pane.js" */

/** These agree with graph.css, where a block's characters are no wider. */
const [CHARACTER_WIDTH, LINE_HEIGHT, PADDING] = [6.7, 16, 18];
const [MOST_ROWS, MOST_COLUMNS] = [40, 46];
const [SMALLEST_FIT, SMALLEST_ZOOM, LARGEST_ZOOM, ZOOM_STEP] = [0.92, 0.15, 2, 1.25];
const CORNER = 6;

/**
 * @param {"svg" | "path"} tag
 * @param {Record<string, string>} attributes
 */
function drawing(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/**
 * The line with rounded corners, and its arrowhead.
 * @param {Route} route
 */
function drawRoute({ points, kind, isBack }) {
  const corners = points.slice(1, -1).map(([x, y], at) => {
    const toward = (/** @type {[number, number]} */ [otherX, otherY]) => {
      const reach = (/** @type {number} */ distance) => Math.sign(distance) * Math.min(CORNER, Math.abs(distance) / 2);
      return `${x + reach(otherX - x)} ${y + reach(otherY - y)}`;
    };
    return `L${toward(points[at])} Q${x} ${y} ${toward(points[at + 2])}`;
  });
  const [[x, y], className] = [points[points.length - 1], `${kind} ${isBack ? "back" : ""}`];
  return [
    drawing("path", { class: `edge ${className}`, d: `M${points[0].join(" ")} ${corners.join(" ")} L${x} ${y - 5}` }),
    drawing("path", { class: `arrow ${className}`, d: `M${x} ${y} l-4 -7 h8 z` }),
  ];
}

/** @param {string} text */
function shortened(text) {
  const bare = text.replace(/^ +(?:i\d+ +)?/, "");
  return bare.length > MOST_COLUMNS ? `${bare.slice(0, MOST_COLUMNS - 1)}…` : bare;
}

/** @implements {Pane} */
export class GraphPane {
  /** @type {Listing | null} */
  listing = null;
  /** @type {Block[]} */
  blocks = [];
  layout = layOut([], []);
  zoom = 1;
  /** The zoom follows the pane's width until the user sets it. */
  isFitted = true;
  stage = "mir";
  /** What the blocks show, or soon will. */
  wanted = { model, view: "" };
  cursor = -1;
  name = element("span", "subject");
  canvas = element("div", "canvas");
  extent = element("div", "graph-extent", this.canvas);
  body = element("div", "graph", this.extent);

  /** @param {number} side */
  constructor(side) {
    this.side = side;
    this.buttons = Object.entries({ mir: "MIR", pir: "PIR", pass: "Pass" }).map(([stage, label]) => {
      const title = stage === "pass" ? "Draw the result of the chosen pass (g)" : `Draw the ${label} (g)`;
      return { stage, made: button(label, title, () => this.showStage(stage)) };
    });
    const zooms = [
      button("−", "Zoom out (-)", () => this.press("-")),
      button("+", "Zoom in (+)", () => this.press("+")),
    ];
    this.summary = element("span", "summary", this.name, ...this.buttons.map(({ made }) => made), ...zooms);
    this.body.tabIndex = -1;
    this.body.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.setZoom(this.isFitted ? this.fit() : this.zoom)).observe(this.body);
    for (const [type, act] of /** @type {const} */ ([
      ["mousemove", hover],
      ["mousedown", click],
    ])) {
      this.body.addEventListener(type, (event) => {
        const row = around(event, "[data-row]")?.dataset.row;
        if (row !== undefined && this.listing) act(this.listing.pointed(Number(row)), this);
      });
    }
  }

  /** @param {string} stage */
  showStage(stage) {
    this.stage = stage;
    this.update("selection", null);
  }

  fit() {
    return Math.max(SMALLEST_FIT, Math.min(1, (this.body.clientWidth - 2) / this.layout.width));
  }

  /** @param {number} zoom */
  setZoom(zoom) {
    this.zoom = Math.max(SMALLEST_ZOOM, Math.min(LARGEST_ZOOM, zoom));
    this.canvas.style.scale = String(this.zoom);
    this.extent.style.width = `${this.layout.width * this.zoom}px`;
    this.extent.style.height = `${this.layout.height * this.zoom}px`;
    this.draw();
  }

  /** @type {Pane["update"]} */
  async update(change, source) {
    const hasPasses = model.builds[this.side].steps.length > 0;
    if (change === "step") this.stage = "pass";
    if (this.stage === "pass" && !hasPasses) this.stage = "pir";
    const [{ stage, side }, { subject }, step] = [this, state, state.steps[this.side]];
    const wanted = { model, view: `${subject} ${stage} ${step}` };
    if (wanted.view !== this.wanted.view || model !== this.wanted.model) {
      this.wanted = wanted;
      const body = await (stage === "pass" ? loadBodyAfter(side, step, subject) : loadBody(side, stage, subject));
      if (wanted !== this.wanted) return;
      this.buttons[2].made.hidden = !hasPasses;
      this.arrange(body);
    }
    const { listing } = this;
    const lit = this.blocks.findIndex(({ rows }) => listing && rows.some((row) => lightOf(listing, row)));
    if (lit >= 0 && source !== this) this.reveal(lit);
    this.draw();
  }

  /** @param {import("#explorer/listing.js").Body | null} body */
  arrange(body) {
    const { blocks, edges } = body ? controlFlow(body) : { blocks: [], edges: [] };
    const sizes = blocks.map(({ rows }) => {
      const lengths = rows.slice(0, MOST_ROWS).map((row) => shortened(body?.listing.rows[row] ?? "").length);
      const height = (Math.min(rows.length, MOST_ROWS + 1) + 1) * LINE_HEIGHT + PADDING / 2;
      return { width: Math.ceil(Math.max(8, ...lengths) * CHARACTER_WIDTH) + PADDING, height };
    });
    [this.listing, this.blocks, this.layout] = [body?.listing ?? null, blocks, layOut(sizes, edges)];
    const name = `${model.functions[state.subject]?.name ?? ""}${body ? "" : " is not here"}`;
    const isSameFunction = name === this.name.textContent;
    this.name.textContent = name;
    for (const { stage, made } of this.buttons) made.ariaPressed = String(stage === this.stage);
    this.setZoom(this.isFitted ? this.fit() : this.zoom);
    if (isSameFunction) return;
    const nearlyFits = this.layout.width * this.zoom < 1.3 * this.body.clientWidth;
    const middle = nearlyFits ? this.layout.width / 2 : (this.layout.boxes[0]?.x ?? 0) + (sizes[0]?.width ?? 0) / 2;
    this.body.scrollTo(middle * this.zoom - this.body.clientWidth / 2, 0);
  }

  /** @param {number} block */
  reveal(block) {
    const [{ x, y, width, height }, { body, zoom }] = [this.layout.boxes[block], this];
    if (y * zoom < body.scrollTop || (y + height) * zoom > body.scrollTop + body.clientHeight) {
      body.scrollTop = y * zoom - Math.max(0, body.clientHeight - height * zoom) / 3;
    }
    if (x * zoom < body.scrollLeft || (x + width) * zoom > body.scrollLeft + body.clientWidth) {
      body.scrollLeft = (x + width / 2) * zoom - body.clientWidth / 2;
    }
  }

  draw() {
    const [{ body, zoom }, { boxes, routes }] = [this, this.layout];
    const [top, bottom] = [body.scrollTop / zoom, (body.scrollTop + body.clientHeight) / zoom];
    const [left, right] = [body.scrollLeft / zoom, (body.scrollLeft + body.clientWidth) / zoom];
    const crosses = (/** @type {Route} */ { points }) =>
      points.some(([, y]) => y < bottom) && points.some(([, y]) => y > top);
    const edges = drawing("svg", { width: "1", height: "1", "aria-hidden": "true" });
    for (const route of routes.filter(crosses)) edges.append(...drawRoute(route));
    const isSeen = (/** @type {number} */ block) => {
      const { x, y, width, height } = boxes[block];
      return y < bottom && y + height > top && x < right && x + width > left;
    };
    this.canvas.replaceChildren(edges, ...[...boxes.keys()].filter(isSeen).map((block) => this.drawBlock(block)));
  }

  /** @param {number} block */
  drawBlock(block) {
    const [{ label, rows }, { x, y, width, height }] = [this.blocks[block], this.layout.boxes[block]];
    const listing = /** @type {Listing} */ (this.listing);
    const drawn = element("div", "block", element("div", "block-label", label));
    for (const row of rows.slice(0, MOST_ROWS)) {
      const line = element(
        "div",
        `line ${lightOf(listing, row)}`,
        highlight(` ${shortened(listing.rows[row])}`, LANGUAGES.ir),
      );
      line.dataset.row = String(row);
      line.title = listing.rows[row].trim();
      drawn.append(line);
    }
    if (rows.length > MOST_ROWS) drawn.append(element("div", "line faint", ` … and ${rows.length - MOST_ROWS} more`));
    drawn.classList.toggle(
      "current",
      rows.some((row) => lightOf(listing, row)),
    );
    Object.assign(drawn.style, { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
    return drawn;
  }

  /** @param {string} key */
  press(key) {
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[key];
    const direction = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[key];
    if (factor) {
      this.isFitted = false;
      this.setZoom(this.zoom * factor);
    } else if (direction) {
      this.moveCursor(direction);
    } else if (key === "g") {
      const stages = this.buttons.filter(({ made }) => !made.hidden).map(({ stage }) => stage);
      this.showStage(stages[(stages.indexOf(this.stage) + 1) % stages.length]);
    } else {
      return false;
    }
    return true;
  }

  /** @param {number} direction */
  moveCursor(direction) {
    const rows = this.blocks.flatMap((block) => block.rows);
    const row = rows[Math.max(0, Math.min(rows.length - 1, rows.indexOf(this.cursor) + direction))];
    if (row === undefined || !this.listing) return;
    this.cursor = row;
    this.reveal(this.blocks.findIndex((block) => block.rows.includes(row)));
    select(this.listing.pointed(row), this, true);
  }
}
