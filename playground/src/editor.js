// The editor. Each file keeps its own state, with its cursor and its history.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { bracketMatching, indentOnInput, indentUnit } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLineGutter, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { model } from "#explorer/data.js";
import { byId } from "#explorer/dom.js";
import { lineIndex, lines } from "#explorer/sources.js";
import { listeners, state } from "#explorer/state.js";
import { annotations, showMarks, showSelection, showStop } from "./annotations.js";
import { assistance } from "./assist.js";
import { fileName, offsetsOf } from "./documents.js";
import { nameOf, request } from "./language.js";
import { check, problems, showNearest } from "./problems.js";
import { changed, isSource, project, projectListeners } from "./project.js";
import { cerune } from "./syntax.js";

/** @import { Location } from "vscode-languageserver-types" */
/** @import { Details, File } from "./protocol.js" */

export const view = new EditorView({ parent: byId("editor") });

/** The states of the files that are not in view. @type {WeakMap<File, EditorState>} */
const states = new WeakMap();
/** In the editor. It is not among the project's if it is a module of the library. @type {File} */
export let shownFile;

/** Each is called when the file in view, or what is known of its errors, has changed. @type {Set<() => void>} */
export const editorListeners = new Set();

/** @param {File} file */
function newState(file) {
  const isOwn = project.files.includes(file);
  const extensions = [
    fileName.of(file.name),
    EditorState.readOnly.of(!isOwn),
    EditorView.contentAttributes.of({ "aria-label": `${file.name}. Escape, then Tab, leaves the editor` }),
    EditorView.updateListener.of(({ docChanged, state }) => {
      if (!docChanged) return;
      file.text = state.doc.toString().toWellFormed();
      changed("text");
    }),
    lineNumbers(),
    isSource(file.name) ? [cerune, assistance(goTo), problems, annotations, closeBrackets(), bracketMatching()] : [],
    [highlightActiveLineGutter(), highlightSpecialChars(), history(), indentOnInput(), indentUnit.of("    ")],
    keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, indentWithTab]),
  ];
  return EditorState.create({ doc: file.text, extensions });
}

async function recheck() {
  await check(view);
  for (const listener of editorListeners) listener();
}

/** @param {File} file */
export function showFile(file) {
  if (shownFile) states.set(shownFile, view.state);
  const known = states.get(file);
  shownFile = file;
  view.setState(known?.facet(fileName) === file.name ? known : newState(file));
  view.dispatch({ effects: EditorView.scrollIntoView(view.state.selection.main.head, { y: "center" }) });
  showNearest(view);
  showMarks(view);
  showSelection(view, view);
  if (project.files.includes(file) && project.active !== file.name) {
    project.active = file.name;
    changed("view");
  }
  for (const listener of editorListeners) listener();
  recheck();
}

/** @param {string} name */
function showNamed(name) {
  const file = project.files.find((other) => other.name === name);
  if (file && file !== shownFile) showFile(file);
  return file !== undefined;
}

/** @param {Location} location */
async function goTo({ uri, range }) {
  if (nameOf(uri) !== shownFile.name && !showNamed(nameOf(uri))) {
    const module = await request("workspace/textDocumentContent", { uri }, () => true);
    if (!module) return;
    showFile({ name: nameOf(uri), text: module.text });
  }
  const { from, to } = offsetsOf(view.state.doc, range);
  view.dispatch({ selection: { anchor: from, head: to }, effects: EditorView.scrollIntoView(from, { y: "center" }) });
  view.focus();
}

/** @param {Details | null} details Of a stop, or null to take the last away. */
export function markStop(details) {
  showStop(view, null);
  if (details?.location && showNamed(details.location.path.replace(/^\//, ""))) showStop(view, details);
}

projectListeners.add((change) => {
  if (change === "replaced") showNamed(project.active);
  if (change === "text" || change === "files") recheck();
});

listeners.add((change, source) => {
  if (change === "program") showMarks(view);
  if (change !== "selection" && change !== "program") return;
  const { span } = state.pointed;
  const file = span && state.isHeld ? model.files[lines[lineIndex(span.start)].file] : null;
  if (file?.group === "user") showNamed(file.name);
  showSelection(view, source);
});
