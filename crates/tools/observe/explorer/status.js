// The line at the foot of the page, which says what is selected.

import { isSame } from "#explorer/data.js";
import { byId, element } from "#explorer/dom.js";
import { reasonOf } from "#explorer/listing.js";
import { describeNote, noteClass, notesByLine } from "#explorer/notes.js";
import { excerpt, lineIndex, positionOf } from "#explorer/sources.js";
import { state } from "#explorer/state.js";

/** @import { Span } from "#explorer/data.js" */

/** @type {Record<string, string>} */
const REASONS = {
  glue: "It is part of a helper that was made for a type.",
  entry: "It starts or ends the program, or is one of the back end's routines.",
  frame: "It takes in parameters, or sets up or leaves a frame.",
  merge: "It carries a value along an edge, into or out of SSA form.",
};

/** @param {Span} span */
function describe(span) {
  const { node = -1, inlined = -1 } = state.pointed;
  const notes = (notesByLine.get(lineIndex(span.start)) ?? []).filter((note) => isSame(note, span));
  return [
    element("b", "", positionOf(span.start)),
    element("code", "", excerpt(span)),
    ...(node >= 0 ? [element("span", "", `HIR #${node}`)] : []),
    ...(inlined >= 0 ? [element("span", "", `inlined from ${positionOf(inlined)}`)] : []),
    ...notes.map((note) => element("span", `chip ${noteClass(note)}`, describeNote(note))),
  ];
}

export function showStatus() {
  const { span, node } = state.pointed;
  const reason = reasonOf(node);
  const withoutSource = reason
    ? [element("b", "", `synthetic: ${reason}`), element("span", "", REASONS[reason] ?? "")]
    : [element("span", "", "Point at anything to follow it through every pane.")];
  const hint = state.isHeld ? "Held · Esc lets go" : "Click to hold · ? for keys";
  byId("status").replaceChildren(...(span ? describe(span) : withoutSource), element("span", "hint", hint));
}
