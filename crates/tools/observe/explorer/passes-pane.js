// Steps one function through the passes, and shows what each one changed.

import { changesOf, loadBodyAfter } from "#explorer/build.js";
import { isSame, model } from "#explorer/data.js";
import { diff } from "#explorer/diff.js";
import { button, element } from "#explorer/dom.js";
import { LANGUAGES } from "#explorer/highlight.js";
import { inlinedCopy, notes } from "#explorer/notes.js";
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
  wanted = { model, view: "", loaded: Promise.resolve() };
  name = element("span", "subject");
  steps = element("div", "steps");
  caption = element("p", "caption");
  remark = element("p", "caption remark");

  /** @param {number} side */
  constructor(side) {
    this.side = side;
    this.list = new RowList(this);
    this.diffButton = button("Diff", "Show what the pass changed, or only its result (d)", () => this.press("d"));
    this.summary = element("span", "summary", this.name, this.diffButton);
    this.body = element("div", "stack", this.steps, this.caption, this.remark, this.list.scroller.element);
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
    const view = `${state.subject} ${state.steps[this.side]} ${this.showsDiff}`;
    const isNew = view !== this.wanted.view;
    if (isNew || model !== this.wanted.model) {
      this.wanted = { model, view, loaded: Promise.resolve() };
      this.wanted.loaded = this.load();
    }
    const { wanted } = this;
    await wanted.loaded;
    if (wanted !== this.wanted) return;

    const { rows } = this;
    const positions = [...rows.keys()];
    const light = (/** @type {number} */ at) => lightOf(rows[at].listing, rows[at].row);
    const [lit, changed] = [positions.filter(light), positions.filter((at) => rows[at].change)];
    const removed = lit.filter((at) => rows[at].change === "deleted" && light(at) === "exact");
    const goals = [removed, lit.filter((at) => rows[at].change), lit, isNew ? changed : [], isNew ? positions : []];
    this.remarkOnSelection();
    this.list.light(lit.length ? lit : changed, source === this ? [] : (goals.find((goal) => goal.length) ?? []));
  }

  async load() {
    const [{ side, wanted }, { subject }, step] = [this, state, state.steps[this.side]];
    const [before, after] = await Promise.all([step - 1, step].map((at) => loadBodyAfter(side, at, subject)));
    if (wanted !== this.wanted || wanted.model !== model) return;
    const rows = before && after ? diff(before, after) : [];
    this.describe(rows);
    this.rows = this.showsDiff
      ? rows
      : rows.filter((row) => row.change !== "deleted").map((row) => ({ ...row, change: "" }));
    this.list.setFolds([{ title: "", rows: [...this.rows.keys()], isOpen: true }]);
  }

  remarkOnSelection() {
    const isShown = (/** @type {import("#explorer/notes.js").Note} */ note) =>
      note.removedBy === state.steps[0] && note.removedFrom === state.subject && isSame(note, state.pointed.span);
    const note = this.side === 0 && state.isHeld && notes.find(isShown);
    const where = note && inlinedCopy(note);
    this.remark.textContent = where ? `It went ${where}.` : "";
  }

  /** @param {DiffRow[]} rows */
  describe(rows) {
    const { side, steps } = this;
    const [passes, changes, step] = [model.builds[side].steps, changesOf(side, state.subject), state.steps[side]];
    this.name.textContent = model.functions[state.subject]?.name ?? "";
    this.diffButton.ariaPressed = String(this.showsDiff);
    if (steps.textContent !== passes.map(({ name }) => name).join("")) {
      steps.replaceChildren(...passes.map(({ name, summary }, at) => button(name, summary, () => showStep(side, at))));
    }
    steps.querySelectorAll("button").forEach((made, at) => {
      made.ariaPressed = String(at === step);
      made.tabIndex = at === step ? 0 : -1;
      made.classList.toggle("idle", !changes.includes(at));
      if (at === step) steps.scrollLeft = made.offsetLeft - (steps.clientWidth - made.offsetWidth) / 2;
    });
    const count = (/** @type {string} */ change) => rows.filter((row) => row.change === change).length;
    const tally = changes.includes(step)
      ? [element("b", "plus", `+${count("added")}`), element("b", "minus", `−${count("deleted")}`)]
      : [element("b", "", rows.length ? "no change" : "never called")];
    const summary = step === 0 ? "on going into SSA form" : `${passes[step].name}: ${passes[step].summary}`;
    this.caption.replaceChildren(...tally, element("span", "", summary));
    this.caption.title = summary;
  }

  /** @param {string} key */
  press(key) {
    if (key === "ArrowRight" || key === "ArrowLeft") {
      moveStep(this.side, key === "ArrowRight" ? 1 : -1);
    } else if (key === "d") {
      this.showsDiff = !this.showsDiff;
      this.update("step", null);
    } else {
      return this.list.press(key);
    }
    return true;
  }
}
