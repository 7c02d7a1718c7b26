// All that the user has set up: the files, the input, the settings and the view. A link or a draft holds just this.

import { ENTRY, LIMITS } from "./protocol.js";

/** @import { File, Settings } from "./protocol.js" */
/**
 * @typedef {object} Project
 * @property {string} title
 * @property {File[]} files The first is `ENTRY`.
 * @property {string} active The name of the file in the editor.
 * @property {string} input
 * @property {string} arguments As they are typed to a shell.
 * @property {Settings[]} builds One or two.
 * @property {string} view The explorer's address.
 * @typedef {"replaced" | "text" | "files" | "input" | "settings" | "view"} Change `files` is of their names.
 */

const MOST_FILES = 100;
export const USUAL_TARGET = "x86_64-unknown-linux-gnu";

/** @type {Project} */
export let project = readProject({});

/** @type {Set<(change: Change) => void>} */
export const projectListeners = new Set();

/** @param {Change} change */
export function changed(change) {
  for (const listener of projectListeners) listener(change);
}

/** @param {Project} next */
export function replaceProject(next) {
  project = next;
  changed("replaced");
}

/** @param {string} name */
export function isSource(name) {
  return name.endsWith(".ceru");
}

/**
 * Why a new file cannot have this name, or "".
 * @param {string} name
 * @param {File[]} others
 */
export function faultOfName(name, others) {
  if (name.split("/").some((part) => ["", ".", ".."].includes(part)) || /[\p{Cc}\\:]/u.test(name)) {
    return "Give a relative path, such as shapes.ceru or data/sales.csv.";
  }
  const clashes = (/** @type {File} */ file) =>
    `${name}/`.startsWith(`${file.name}/`) || file.name.startsWith(`${name}/`);
  if (others.some(clashes)) return "That name is taken.";
  return others.length < MOST_FILES ? "" : `There may be ${MOST_FILES} files.`;
}

/** Half a surrogate pair has no UTF-8, and the editor has one kind of line break. @param {unknown} value */
export function textOf(value) {
  return typeof value === "string" ? value.toWellFormed().replace(/\r\n?/g, "\n") : "";
}

/**
 * @param {unknown} value
 * @returns {any[]}
 */
function listOf(value) {
  return Array.isArray(value) ? value : [];
}

/**
 * @param {any} stored
 * @returns {Settings}
 */
function readSettings(stored) {
  /** @type {Settings} */
  const settings = { target: textOf(stored?.target) || USUAL_TARGET, optimize: stored?.optimize !== false };
  if (typeof stored?.passes === "string") settings.passes = textOf(stored.passes);
  settings.defines = listOf(stored?.defines).map((pair) => [textOf(pair?.[0]), textOf(pair?.[1])]);
  for (const limit of LIMITS) {
    if (Number.isSafeInteger(stored?.[limit]) && stored[limit] >= 0) settings[limit] = stored[limit];
  }
  return settings;
}

/**
 * Makes a project of any value, since a link may hold anything.
 * @param {any} stored
 * @returns {Project}
 */
export function readProject(stored) {
  const files = [{ name: ENTRY, text: "" }];
  for (const file of listOf(stored?.files)) {
    const [name, text] = [textOf(file?.name), textOf(file?.text)];
    if (name === ENTRY) files[0].text = text;
    else if (!faultOfName(name, files)) files.push({ name, text });
  }
  const builds = listOf(stored?.builds).slice(0, 2);
  return {
    title: textOf(stored?.title).slice(0, 80) || "Untitled",
    files,
    active: files.find(({ name }) => name === stored?.active)?.name ?? ENTRY,
    input: textOf(stored?.input),
    arguments: textOf(stored?.arguments),
    builds: (builds.length ? builds : [{}]).map(readSettings),
    view: textOf(stored?.view),
  };
}
