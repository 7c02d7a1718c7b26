// Cerune for CodeMirror: the explorer's colours, with what takes more than one line, comments and indentation.

import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { Tag } from "@lezer/highlight";
import { LANGUAGES, tokensOf } from "#explorer/highlight.js";

/** @import { StringStream } from "@codemirror/language" */
/** @typedef {{ comments: number, brackets: number[], line: number }} Nesting Each open bracket is the line that has it. */

/** CodeMirror has its own meaning for some of the bare names. */
const TAGS = Object.fromEntries([...new Set(LANGUAGES.cerune.classes)].map((name) => [`cerune_${name}`, Tag.define()]));

let last = { line: "", tokens: tokensOf("", LANGUAGES.cerune) };

/**
 * @param {StringStream} stream
 * @param {Nesting} nesting
 */
function token(stream, nesting) {
  if (stream.sol()) nesting.line++;
  if (nesting.comments > 0 || stream.match("/*", false)) {
    do {
      if (stream.match("/*")) nesting.comments++;
      else if (stream.match("*/")) nesting.comments--;
      else stream.next();
    } while (nesting.comments > 0 && !stream.eol());
    return "cerune_comment";
  }
  if (last.line !== stream.string) last = { line: stream.string, tokens: tokensOf(stream.string, LANGUAGES.cerune) };
  const found = last.tokens.find(({ from }) => from === stream.pos);
  if (found) {
    stream.pos = found.to;
    return found.className ? `cerune_${found.className}` : null;
  }
  const mark = stream.next() || " ";
  if ("([{".includes(mark)) nesting.brackets.push(nesting.line);
  if (")]}".includes(mark)) nesting.brackets.pop();
  return null;
}

/** @type {StreamLanguage<Nesting>} */
const language = StreamLanguage.define({
  name: "cerune",
  startState: () => /** @type {Nesting} */ ({ comments: 0, brackets: [], line: 0 }),
  token,
  // Brackets that open on one line indent once.
  indent: ({ comments, brackets }, after, { unit }) =>
    comments > 0 ? null : unit * Math.max(0, new Set(brackets).size - Number(/^[)\]}]/.test(after))),
  tokenTable: TAGS,
  languageData: {
    commentTokens: { line: "//", block: { open: "/*", close: "*/" } },
    closeBrackets: { brackets: ["(", "[", "{", '"'], stringPrefixes: ["f"] },
    indentOnInput: /^\s*[)\]}]$/,
  },
});

const classes = Object.entries(TAGS).map(([name, tag]) => ({ tag, class: name.replace("cerune_", "") }));

export const cerune = [language, syntaxHighlighting(HighlightStyle.define(classes))];
