// What a run writes. All of it is kept, and only its end is drawn, so that a flood cannot slow the page.

import { button, byId, element } from "#explorer/dom.js";
import { save } from "./download.js";

/** @import { Output } from "./protocol.js" */

const [MOST_LINES, MOST_CHARACTERS, MOST_FILES] = [1000, 60_000, 40];
/** Those that cannot hold a script. */
const PICTURES = /\.(?:bmp|png|gif|jpe?g|webp)$/i;

const [scroller, stream, extras] = ["output", "stream", "extras"].map(byId);
/** @type {Output[]} */
let parts = [];
/** @type {string[]} */
let pictures = [];
let isDrawing = false;

/** The last of `parts`, and whether that is all. */
function ending() {
  const shown = [];
  let [lines, characters] = [MOST_LINES, MOST_CHARACTERS];
  for (let at = parts.length - 1; at >= 0; at--) {
    const { text, isError } = parts[at];
    const kept = text.slice(-characters).split("\n").slice(-lines);
    const piece = kept.join("\n");
    shown.push(isError ? element("span", "no", piece) : piece);
    [lines, characters] = [lines - kept.length + 1, characters - piece.length];
    if (piece.length < text.length || (at > 0 && (!characters || shown.length > 2 * MOST_LINES))) {
      return { shown: shown.reverse(), isAll: false };
    }
  }
  return { shown: shown.reverse(), isAll: true };
}

function draw() {
  isDrawing = false;
  const isAtEnd = scroller.scrollTop + scroller.clientHeight > scroller.scrollHeight - 24;
  const { shown, isAll } = ending();
  stream.replaceChildren(...shown);
  byId("save-output").hidden = isAll;
  if (isAtEnd) scroller.scrollTop = scroller.scrollHeight;
}

/** @param {Output[]} output */
export function write(output) {
  for (const part of output) parts.push(part);
  if (!isDrawing) requestAnimationFrame(draw);
  isDrawing = true;
}

export function clearOutput() {
  for (const url of pictures) URL.revokeObjectURL(url);
  [parts, pictures] = [[], []];
  extras.replaceChildren();
  draw();
}

/**
 * @param {string[]} names
 * @param {Uint8Array<ArrayBuffer>[]} contents
 */
export function offerFiles(names, contents) {
  for (const [at, name] of names.slice(0, MOST_FILES).entries()) {
    const label = `Save ${name} (${contents[at].length.toLocaleString("en")} B)`;
    const offer = element(
      "div",
      "written",
      button(label, "The run wrote this file", () => save(name, contents[at])),
    );
    if (PICTURES.test(name)) {
      const src = URL.createObjectURL(new Blob([contents[at]], { type: "application/octet-stream" }));
      pictures.push(src);
      offer.prepend(Object.assign(element("img", ""), { src, alt: name }));
    }
    extras.append(offer);
  }
  if (names.length > MOST_FILES) extras.append(`and ${names.length - MOST_FILES} more files`);
}

byId("save-output").addEventListener("click", () => save("output.txt", parts.map(({ text }) => text).join("")));
