// Draws a row of a listing, lit as the selection asks.

import { contains, isSame, model } from "#explorer/data.js";
import { around, element } from "#explorer/dom.js";
import { highlight } from "#explorer/highlight.js";
import { reasonOf } from "#explorer/listing.js";
import { lineIndex, lines } from "#explorer/sources.js";
import { state } from "#explorer/state.js";

/** @import { Language } from "#explorer/highlight.js" */
/** @import { Listing } from "#explorer/listing.js" */

const HUES = 6;

/**
 * The number of a source line, in a colour that everything made from that line shares.
 * @param {number} index A position in `lines`, or -1.
 */
export function gutter(index) {
  if (index < 0) return element("span", "gutter");
  const { number, file } = lines[index];
  const made = element("span", `gutter hue${number % HUES}`, String(number));
  made.title = `${model.files[file].name}:${number}`;
  return made;
}

/**
 * How a row is lit: `exact`, `within` or nothing.
 * @param {Listing} listing
 * @param {number} row
 */
export function lightOf(listing, row) {
  const [selected, own] = [state.pointed.span, listing.span(row)];
  if (!selected || !own || listing.hasParts || !contains(selected, own)) return "";
  return isSame(selected, own) ? "exact" : "within";
}

/**
 * @param {Listing} listing
 * @param {number} row
 * @param {Language} language
 */
export function listingRow(listing, row, language) {
  const [selected, own] = [state.pointed.span, listing.span(row)];
  const decorations = (listing.parts[row] ?? [])
    .filter((part) => selected && contains(selected, part))
    .map((part) => ({ ...part, className: isSame(part, selected) ? "lit strong" : "lit" }));
  const drawn = element("div", `row ${lightOf(listing, row)}`, gutter(own ? lineIndex(own.start) : -1));
  drawn.append(highlight(listing.rows[row], language, decorations));
  const section = listing.sectionAt(row);
  drawn.classList.toggle("heading", section?.first === row && section.subject >= 0);
  if (listing.bytes?.[row]) {
    const [offset, ...bytes] = listing.bytes[row].split(" ");
    drawn.append(element("span", "bytes", element("i", "", offset), element("span", "", bytes.join(" "))));
  }
  const margin = listing.inlined[row] >= 0 ? "inlined" : reasonOf(listing.nodes[row]);
  if (margin && !listing.bytes) drawn.append(element("span", "margin", margin));
  return drawn;
}

/**
 * The column of the text under the mouse, if any.
 * @param {Event} event
 */
export function columnUnder(event) {
  const column = around(event, "[data-column]")?.dataset.column;
  return column === undefined ? undefined : Number(column);
}
