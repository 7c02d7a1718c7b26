// A pane that shows one stage of the whole program.

import { loadListing } from "#explorer/build.js";
import { model } from "#explorer/data.js";
import { counted, element } from "#explorer/dom.js";
import { Listing } from "#explorer/listing.js";
import { foldsByGroup, RowList } from "#explorer/pane.js";
import { columnUnder, listingRow } from "#explorer/rows.js";
import { state } from "#explorer/state.js";

/** @import { Language } from "#explorer/highlight.js" */
/** @import { Section } from "#explorer/listing.js" */
/** @import { Pane } from "#explorer/pane.js" */

/** @param {Section | undefined} section */
function groupOf(section) {
  if (!section) return "support";
  return (section.subject < 0 ? model.files[-1 - section.subject] : model.functions[section.subject]).group;
}

/** @implements {Pane} */
export class ListingPane {
  summary = element("span", "summary");
  /** Rows to light faintly, where the selection has no rows of its own. @type {Set<number>} */
  around = new Set();

  listing = new Listing(["", [], [], ""], false);

  /**
   * @param {number} side
   * @param {string} stage
   * @param {Language} language
   */
  constructor(side, stage, language) {
    this.load = () => loadListing(side, stage);
    this.language = language;
    this.list = new RowList(this);
    this.body = this.list.scroller.element;
  }

  /** @param {Listing} listing */
  take(listing) {
    this.listing = listing;
    this.body.classList.toggle("with-bytes", listing.bytes !== null);
    // A blank line goes with the function above it.
    const sectionAt = (/** @type {number} */ row) => listing.sectionAt(listing.rows[row] ? row : row - 1);
    const folds = foldsByGroup(listing.rows.length, (row) => groupOf(sectionAt(row)));
    // A stage's first line alone is not worth a fold.
    this.list.renewFolds(folds.filter(({ rows }) => rows.some((row) => /^[^;]/.test(listing.rows[row]))));
  }

  /** @param {number} row */
  drawRow(row) {
    const drawn = listingRow(this.listing, row, this.language);
    drawn.classList.toggle("around", this.around.has(row));
    return drawn;
  }

  /**
   * @param {number} row
   * @param {MouseEvent} [event]
   */
  pointed(row, event) {
    return this.listing.pointed(row, event && columnUnder(event));
  }

  /** @type {Pane["update"]} */
  async update(change, source) {
    if (change === "step" || change === "trace") return;
    const [listing, { list }] = [await this.load(), this];
    const isFirst = !this.listing.rows.length;
    if (listing !== this.listing) this.take(listing);
    const { span, isWhole } = state.pointed;
    const { within, exact, around } = span ? listing.find(span) : { within: [], exact: [], around: [] };
    this.around = new Set(around);
    this.summary.textContent = span ? (within.length ? counted(within.length, "line") : "nothing of its own") : "";

    const section = listing.sectionOf(state.subject);
    const candidates = within.length ? within : around;
    const own = candidates.filter((row) => section && row >= section.first && row < section.first + section.count);
    list.light(within, source === this ? [] : own.length ? own : exact.length > within.length / 2 ? exact : candidates);
    if (listing.rows.length && (isFirst ? !span : isWhole && change === "selection")) this.showFunction(section);
  }

  /** @param {Section | undefined} section */
  showFunction(section) {
    const subject = model.functions[state.subject];
    const first = section?.first ?? (subject && subject.start >= 0 ? this.listing.find(subject).within[0] : undefined);
    if (first === undefined) this.summary.textContent = `${subject?.name ?? "it"} is not here`;
    else this.list.showFromTop(first);
  }

  /** @param {string} key */
  press(key) {
    return this.list.press(key);
  }
}
