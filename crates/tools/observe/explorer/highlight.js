// Colours one line of any of the languages, well enough to read by.

import { element } from "#explorer/dom.js";

/**
 * @typedef {[className: string, pattern: RegExp][]} Rules The first that matches wins.
 * @typedef {{ pattern: RegExp, classes: string[] }} Language
 * @typedef {{ from: number, to: number, className: string }} Decoration
 */

/** Text past this is not drawn. Only data makes such lines. */
export const LONGEST_LINE = 2000;

/** @type {Rules} */
const STRINGS = [["string", /"(?:[^"\\]|\\.)*"/]];
/** @type {Rules} */
const VALUES = [
  ["type", /\b(?:[iuf](?:1|8|16|32|64)|bool|string|void|ptr|infer|float|double|[A-Z][a-z]\w*)\b/],
  ["number", /\b(?:\d\w*(?:\.\d\w*)?|true|false)/],
  ["function", /\b[A-Za-z_]\w*(?=\()/],
];
const KEYWORDS =
  /\b(?:as|break|const|continue|do|else|enum|export|extern|flush|fn|for|goto|if|import|in|inout|is|let|match|mut|opaque|print|pub|return|set|static|switch|test|then|type|while|case|define|function|func|CE_WHILE)\b/;
/** The text of an f-string, from its start or the end of a hole up to its end or the next hole. */
const FORMAT_TEXT = /(?:\bf"|\}(?<=\bf"(?:[^"\\]|\\.)*))(?:[^"\\{]|\\.|\{\{)*["{]/;
const CHECKS = /\b(?:check\w*|\w+_checked|stop\w*|stack_check|unreachable|CE_CHECK)\b/;
const COUNTS = /\b(?:retain|release|unshare|drop)\b/;

/**
 * @param {Rules} rules
 * @returns {Language}
 */
function language(rules) {
  const pattern = new RegExp(`${rules.map(([, rule]) => `(${rule.source})`).join("|")}|\\w+`, "g");
  return { pattern, classes: rules.map(([className]) => className) };
}

/**
 * A language with an instruction on each line, whose name comes first or after `=`.
 * @param {RegExp} comment
 */
function instructions(comment) {
  return language([
    ["comment", comment],
    ["faint", /^ +(?:i\d+:?|\d{4})(?= )|\{disp32\}/],
    ["label", /\bbb?\d+\b|\.L\w+|\bL(?:\d+_|data)\d+|[@$%](?:b|ok|stop|loop)\d+\b/],
    ["function", /@"(?:[^"\\]|\\.)*"|@[\w.]+|\$?\bcerune[\w.]+/],
    ...STRINGS,
    ["number", /\$-?(?:0x[\da-f]+|\d+)\b/],
    ["variable", /[%$&][\w.@]+|\br\d+\b/],
    ["check", CHECKS],
    ["count", COUNTS],
    ["keyword", /(?<=^\s+(?:i\d+:? +|\d{4} +)?(?:\{disp32\} )?|=[lwsd]? |^ *\()[a-z][\w.]*/],
    ["keyword", KEYWORDS],
    ...VALUES,
  ]);
}

export const LANGUAGES = {
  cerune: language([
    ["comment", /\/\/.*/],
    ["string", FORMAT_TEXT],
    ...STRINGS,
    ["string", /'(?:[^'\\]|\\.[^']*)'/],
    ["keyword", KEYWORDS],
    ...VALUES,
  ]),
  tokens: language([
    ["faint", /^[a-z-]+/],
    ["comment", /(?<=comment +)\/\/.*/],
    ["keyword", /(?<=^keyword +)\w+/],
    ...STRINGS,
    ...VALUES,
  ]),
  tree: language([
    ...STRINGS,
    ["faint", /(?<=^ *)(?:\w+|\.\.):/],
    ["keyword", /(?<=^ *(?:\w+: )?)[a-z-]+\b(?!\d)/],
    ...VALUES,
  ]),
  nodes: language([
    ["comment", /^ *;.*/],
    ...STRINGS,
    ["faint", /#\d+/],
    ["variable", /%[\w@]+|\w+\$\d+/],
    ["keyword", KEYWORDS],
    ["function", /\b[a-z_]+(?=\.[\w[])/],
    ...VALUES,
  ]),
  ir: instructions(/^ *;.*/),
  assembly: instructions(/^\s*#.*/),
  c: language([["comment", /\/\/.*|\/\*.*|^ *#.*/], ...STRINGS, ["check", CHECKS], ["keyword", KEYWORDS], ...VALUES]),
};

/**
 * The parts of a line that have a colour, and its other words.
 * @param {string} text
 * @param {Language} language
 * @returns {Decoration[]}
 */
export function tokensOf(text, { pattern, classes }) {
  return [...text.matchAll(pattern)].map((match) => {
    const className = classes[match.findIndex((group, at) => at > 0 && group !== undefined) - 1] ?? "";
    return { from: match.index, to: match.index + match[0].length, className };
  });
}

/**
 * The line as coloured spans. Each knows its first column as `data-column`.
 * @param {string} whole
 * @param {Language} language
 * @param {Decoration[]} [decorations]
 */
export function highlight(whole, language, decorations = []) {
  const text = whole.length > LONGEST_LINE ? `${whole.slice(0, LONGEST_LINE)}…` : whole;
  const tokens = tokensOf(text, language);
  const layers = [...tokens, ...decorations];
  const punctuation = [...text.matchAll(/[^\w\s]/gu)].flatMap(({ index, 0: mark }) => [index, index + mark.length]);
  const isInToken = (/** @type {number} */ at) => tokens.some(({ from, to }) => from < at && at < to);
  const edges = [0, text.length, ...layers.flatMap(({ from, to }) => [from, to])];
  const cuts = [...new Set([...edges, ...punctuation.filter((at) => !isInToken(at))])];
  cuts.sort((one, other) => one - other);

  const code = element("code", "");
  cuts.forEach((from, at) => {
    if (from >= text.length) return;
    const over = layers.filter((layer) => layer.from <= from && from < layer.to).map(({ className }) => className);
    const span = element("span", over.join(" ").trim(), text.slice(from, cuts[at + 1]));
    span.dataset.column = String(from);
    code.append(span);
  });
  return code;
}
