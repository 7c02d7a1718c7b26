// Steps one function through the passes, and shows what each one changed.

import { model } from "#explorer/data.js";
import { diff } from "#explorer/diff.js";
import { button, element } from "#explorer/dom.js";
import { LANGUAGES } from "#explorer/highlight.js";
import { loadBodyAfter } from "#explorer/listing.js";
import { RowList } from "#explorer/pane.js";
import { lightOf, listingRow } from "#explorer/rows.js";
import { moveStep, showStep, state } from "#explorer/state.js";

/** @import { DiffRow } from "#explorer/diff.js" */
/** @import { Pane } from "#explorer/pane.js" */

/** @implements {Pane} */
export class PassesPane {
  /** @type {DiffRow[]} */
  rows = [];
  showsDiff = true;
  /** What `rows` show, or soon will. */
  wanted = "";
  name = element("span", "subject");
  caption = element("p", "caption");

  constructor() {
    this.list = new RowList(this);
    this.buttons = model.steps.map(({ name, summary }, step) => button(name, summary, () => showStep(step)));
    this.diffButton = button("Diff", "Show what the pass changed, or only its result (d)", () => this.press("d"));
    this.summary = element("span", "summary", this.name, this.diffButton);
    const steps = element("div", "steps", ...this.buttons);
    this.body = element("div", "passes", steps, this.caption, this.list.scroller.element);
  }

  /** @param {number} position */
  drawRow(position) {
    const { listing, row, change } = this.rows[position];
    const drawn = listingRow(listing, row, LANGUAGES.ir);
    if (change) drawn.classList.add(change);
    return drawn;
  }

  /** @param {number} position */
  pointed(position) {
    return this.rows[position].listing.pointed(this.rows[position].row);
  }

  /** @type {Pane["update"]} */
  async update(_change, source) {
    const { step, subject } = state;
    const wanted = `${subject} ${step} ${this.showsDiff}`;
    const isNew = wanted !== this.wanted;
    if (isNew) {
      this.wanted = wanted;
      const [before, after] = await Promise.all([loadBodyAfter(step - 1, subject), loadBodyAfter(step, subject)]);
      if (wanted !== this.wanted) return;
      const rows = before && after ? diff(before, after) : [];
      this.describe(rows);
      this.rows = this.showsDiff
        ? rows
        : rows.filter((row) => row.change !== "deleted").map((row) => ({ ...row, change: "" }));
      this.list.setFolds([{ title: "", rows: [...this.rows.keys()], isOpen: true }]);
    }
    const positions = [...this.rows.keys()];
    const lit = positions.filter((at) => lightOf(this.rows[at].listing, this.rows[at].row));
    const changed = positions.filter((at) => this.rows[at].change);
    const goals = [lit.filter((at) => this.rows[at].change), lit, isNew ? changed : [], isNew ? positions : []];
    this.list.light(lit.length ? lit : changed, source === this ? [] : (goals.find((goal) => goal.length) ?? []));
  }

  /** @param {DiffRow[]} rows */
  describe(rows) {
    const { name = "", steps = [] } = model.functions[state.subject] ?? {};
    this.name.textContent = name;
    this.diffButton.ariaPressed = String(this.showsDiff);
    this.buttons.forEach((made, step) => {
      made.ariaPressed = String(step === state.step);
      made.classList.toggle("idle", !steps.includes(step));
    });
    const count = (/** @type {string} */ change) => rows.filter((row) => row.change === change).length;
    const tally = steps.includes(state.step)
      ? [element("b", "plus", `+${count("added")}`), element("b", "minus", `−${count("deleted")}`)]
      : [element("b", "", rows.length ? "no change" : "never called")];
    const pass = model.steps[state.step];
    const summary = state.step === 0 ? "on going into SSA form" : `${pass.name}: ${pass.summary}`;
    this.caption.replaceChildren(...tally, element("span", "", summary));
  }

  /** @param {string} key */
  press(key) {
    if (key === "ArrowRight" || key === "ArrowLeft") {
      moveStep(key === "ArrowRight" ? 1 : -1);
    } else if (key === "d") {
      this.showsDiff = !this.showsDiff;
      this.update("step", null);
    } else {
      return this.list.press(key);
    }
    return true;
  }
}
