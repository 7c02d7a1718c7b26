// Errors and warnings with their fixes: underlined in the text, and the nearest in a line below it.

import { forEachDiagnostic, lintGutter, nextDiagnostic, setDiagnostics } from "@codemirror/lint";
import { EditorView, keymap } from "@codemirror/view";
import { button, byId, element } from "#explorer/dom.js";
import { applyEdits, askAbout, fileName, offsetsOf, positionAt } from "./documents.js";
import { published, uriOf } from "./language.js";

/** @import { Diagnostic as Shown } from "@codemirror/lint" */
/** @import { CodeAction, Diagnostic } from "vscode-languageserver-types" */

const SEVERITIES = /** @type {const} */ (["error", "error", "warning", "info", "hint"]);

/** @param {string} name */
export function hasErrors(name) {
  return (published.get(uriOf(name)) ?? []).some(({ severity = 1 }) => severity === 1);
}

/** @param {Diagnostic} diagnostic */
function identity({ range: { start }, message }) {
  return `${start.line} ${start.character} ${message}`;
}

/**
 * Brings the diagnostics up to date. The server publishes them before it answers, so one request gives the fixes too.
 * @param {EditorView} view
 */
export async function check(view) {
  const [{ doc }, uri] = [view.state, uriOf(view.state.facet(fileName))];
  const range = { start: positionAt(doc, 0), end: positionAt(doc, doc.length) };
  /** @type {CodeAction[]} */
  const fixes = (await askAbout(view, "codeAction", { range, context: { diagnostics: [] } })) ?? [];
  if (view.state.doc !== doc) return;
  const byDiagnostic = Map.groupBy(fixes, ({ diagnostics }) => diagnostics?.[0] && identity(diagnostics[0]));
  const shown = (published.get(uri) ?? []).map((diagnostic) => {
    const actions = (byDiagnostic.get(identity(diagnostic)) ?? []).map(({ title, edit }) => ({
      name: title,
      apply: () => view.state.doc === doc && applyEdits(view, Object.values(edit?.changes ?? {})[0] ?? []),
    }));
    const { message, severity = 1 } = diagnostic;
    return { ...offsetsOf(doc, diagnostic.range), severity: SEVERITIES[severity], message, actions };
  });
  view.dispatch(setDiagnostics(view.state, shown));
}

/**
 * That on the cursor's line, or else the first error, or else the first.
 * @param {EditorView} view
 */
function nearest({ state }) {
  const line = state.doc.lineAt(state.selection.main.head);
  /** @type {Shown[]} */
  const all = [];
  forEachDiagnostic(state, (diagnostic, from, to) => all.push({ ...diagnostic, from, to }));
  const own = all.find(({ from, to }) => from <= line.to && to >= line.from);
  return { problem: own ?? all.find(({ severity }) => severity === "error") ?? all.at(0), count: all.length };
}

/** @param {EditorView} view */
function fixNearest(view) {
  const { problem } = nearest(view);
  problem?.actions?.[0]?.apply(view, problem.from, problem.to);
  view.focus();
  return true;
}

let lastShown = "";

/** @param {EditorView} view */
export function showNearest(view) {
  const [{ problem, count }, strip] = [nearest(view), byId("problem")];
  const shown = JSON.stringify([problem, count]);
  if (shown === lastShown) return;
  lastShown = shown;
  strip.className = problem?.severity ?? "";
  if (!problem) return strip.replaceChildren();
  const { line, character } = positionAt(view.state.doc, problem.from);
  const go = button(`${line + 1}:${character + 1}`, "Go there (F8 goes to the next)", () => {
    view.dispatch({ selection: { anchor: problem.from }, scrollIntoView: true });
    view.focus();
  });
  strip.replaceChildren(go, element("span", "message", problem.message));
  if (count > 1) strip.append(element("small", "", `+${count - 1}`));
  const fix = problem.actions?.[0];
  if (fix) strip.append(button(`Fix: ${fix.name}`, "Ctrl+.", () => fixNearest(view), "fix"));
}

export const problems = [
  lintGutter(),
  keymap.of([
    { key: "F8", run: nextDiagnostic },
    { key: "Mod-.", run: fixNearest },
  ]),
  EditorView.updateListener.of(({ view, transactions }) => transactions.length && showNearest(view)),
];
