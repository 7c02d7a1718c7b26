// Steps through a run, forward and back. The other panes follow the selection, as ever.

import { button, element } from "#explorer/dom.js";
import { gutter } from "#explorer/rows.js";
import { Scroller } from "#explorer/scroller.js";
import { excerpt, lineIndex } from "#explorer/sources.js";
import { activeCalls, nextAtDepth, showEvent, spanOfStep, trace } from "#explorer/trace.js";

/** @import { Pane } from "#explorer/pane.js" */
/** @import { Step } from "#explorer/trace.js" */

/** Deeper calls are not indented further, and the chain leaves out their middle. */
const DEEPEST = 12;

/** @type {Record<string, string>} */
const ENDINGS = {
  complete: "The run is over",
  "event-limit": "The trace reached its limit of events, and the run went on",
  "byte-limit": "The trace reached its limit of bytes, and the run went on",
};

const depth = () => trace.steps[trace.position]?.depth ?? 0;

/** @type {[label: string, title: string, keys: string[], goal: () => number][]} */
const MOVES = [
  ["Back", "The event before (↑)", ["ArrowUp", "k"], () => trace.position - 1],
  ["Next", "The next event (↓)", ["ArrowDown", "j"], () => trace.position + 1],
  ["Over", "The next event, past a whole call (→; ← goes back)", ["ArrowRight"], () => nextAtDepth(1, depth())],
  ["Out", "To the return of this call (o; O goes back to the call)", ["o"], () => nextAtDepth(1, depth() - 1)],
  ["", "", ["ArrowLeft"], () => nextAtDepth(-1, depth())],
  ["", "", ["O"], () => nextAtDepth(-1, depth() - 1)],
  ["", "", ["Home"], () => 0],
  ["", "", ["End"], () => Infinity],
];

/** @param {Step} step */
function words(step) {
  const span = spanOfStep(step);
  const word = (/** @type {string} */ className, text = "") => element("span", className, text, " ");
  switch (step.event) {
    case "call":
      return [word("keyword", "call"), word("function", step.function)];
    case "return":
      return [word("faint", "return"), word("faint", step.function)];
    case "branch":
      return [
        word("keyword", "if"),
        word("", span ? excerpt(span) : ""),
        word(step.taken ? "yes" : "no", `${step.taken}`),
      ];
    case "stop":
      return [word("no", "stop"), word("", step.code)];
    default:
      return [word("faint", ENDINGS[step.status ?? ""] ?? step.status)];
  }
}

/** @implements {Pane} */
export class TracePane {
  summary = element("span", "summary");
  slider = Object.assign(element("input", ""), { type: "range", min: "0", ariaLabel: "Position in the trace" });
  calls = element("div", "calls");
  scroller = new Scroller((position) => this.drawRow(position));

  constructor() {
    const buttons = MOVES.filter(([label]) => label).map(([label, title, , goal]) =>
      button(label, title, () => showEvent(goal(), this)),
    );
    const controls = element("div", "controls", ...buttons, this.slider);
    this.body = element("div", "stack", controls, this.calls, this.scroller.element);
    this.slider.addEventListener("input", () => showEvent(this.slider.valueAsNumber, this));
    this.scroller.on("mousedown", (position) => showEvent(position, this));
  }

  /** @param {number} position */
  drawRow(position) {
    const step = trace.steps[position];
    const span = spanOfStep(step);
    const code = element(
      "code",
      "",
      element("span", "faint", "· ".repeat(Math.min(step.depth, DEEPEST))),
      ...words(step),
    );
    return element(
      "div",
      `row ${position === trace.position ? "exact" : ""}`,
      gutter(span ? lineIndex(span.start) : -1),
      code,
    );
  }

  /** @type {Pane["update"]} */
  update(change, source) {
    const { steps, position } = trace;
    this.scroller.resize(steps.length);
    Object.assign(this.slider, { max: String(steps.length - 1), value: String(position) });
    this.summary.textContent = `${(position + 1).toLocaleString("en")} of ${steps.length.toLocaleString("en")}`;
    if (change === "selection" && source !== this && source !== null) return;
    const chain = activeCalls();
    const hidden = chain.splice(1, Math.max(0, chain.length - DEEPEST));
    /** @type {HTMLElement[]} */
    const crumbs = chain.map((at) =>
      button(steps[at].function ?? "", "Go back to this call", () => showEvent(at, this)),
    );
    if (hidden.length) crumbs.splice(1, 0, element("span", "", `${hidden.length.toLocaleString("en")} more`));
    // A call that was pressed leaves the chain, and must not take the focus with it.
    if (this.calls.contains(document.activeElement)) this.body.parentElement?.focus();
    this.calls.replaceChildren(...(crumbs.length ? crumbs : [element("span", "", "At the top level")]));
    this.calls.scrollLeft = this.calls.scrollWidth;
    this.scroller.follow(position);
  }

  /** @param {string} key */
  press(key) {
    const page = { PageDown: this.scroller.pageSize, PageUp: -this.scroller.pageSize }[key];
    const goal = page ? trace.position + page : MOVES.find(([, , keys]) => keys.includes(key))?.[3]();
    if (goal !== undefined) showEvent(goal, this);
    return goal !== undefined;
  }
}
