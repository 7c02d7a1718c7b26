// What the language server adds to the editor: completion, hover, signatures, definitions and formatting.

import { autocompletion } from "@codemirror/autocomplete";
import { StateEffect, StateField } from "@codemirror/state";
import { EditorView, hoverTooltip, keymap, showTooltip } from "@codemirror/view";
import { element } from "#explorer/dom.js";
import { highlight, LANGUAGES } from "#explorer/highlight.js";
import { applyEdits, askAbout, offsetsOf, positionAt } from "./documents.js";

/** @import { CompletionContext, CompletionResult } from "@codemirror/autocomplete" */
/** @import { Tooltip } from "@codemirror/view" */
/** @import { CompletionItem, Hover, Location, MarkupContent, SignatureHelp } from "vscode-languageserver-types" */

/** The protocol's kinds of completion, as CodeMirror's icons. @type {Record<number, string>} */
const KINDS = {
  2: "method",
  3: "function",
  5: "property",
  6: "variable",
  9: "namespace",
  14: "keyword",
  21: "constant",
};

/**
 * Shows code and prose. A comment is the user's text, so nothing in it becomes markup or a link.
 * @param {string | MarkupContent | undefined} markdown
 */
function documentation(markdown) {
  const parts = (typeof markdown === "object" ? markdown.value : (markdown ?? "")).split(/^```\w*$/m);
  const code = (/** @type {string} */ text) =>
    element("pre", "", ...text.split("\n").flatMap((line) => [highlight(line, LANGUAGES.cerune), "\n"]));
  const prose = (/** @type {string} */ text) =>
    element("p", "", ...text.split("`").map((piece, at) => (at % 2 ? element("code", "", piece) : piece)));
  const blocks = parts.map((part, at) =>
    at % 2 ? [code(part.trim())] : part.trim().split(/\n\n+/).filter(Boolean).map(prose),
  );
  return element("div", "documentation", ...blocks.flat());
}

/**
 * @param {EditorView} view
 * @param {string} method
 * @param {number} offset
 */
function askAt(view, method, offset) {
  return askAbout(view, method, { position: positionAt(view.state.doc, offset) });
}

/**
 * @param {CompletionContext} context
 * @returns {Promise<CompletionResult | null>}
 */
async function complete(context) {
  const { view, pos, explicit } = context;
  if (!view || !(explicit || context.matchBefore(/(?:\b[A-Za-z_]\w*|[^.\d]\.|::|"std:)$/))) return null;
  const answer = await askAt(view, "completion", pos);
  /** @type {CompletionItem[]} */
  const items = answer?.items ?? answer ?? [];
  const edit = items[0]?.textEdit;
  const options = items.map(({ label, kind = 0, detail, documentation: prose }) => ({
    label,
    detail,
    type: KINDS[kind] ?? "type",
    info: prose ? () => documentation(prose) : undefined,
  }));
  if (edit && "range" in edit) return { from: offsetsOf(view.state.doc, edit.range).from, options };
  return { from: context.matchBefore(/\w*/)?.from ?? pos, options, validFor: /^\w*$/ };
}

/**
 * @param {EditorView} view
 * @param {number} offset
 * @returns {Promise<Tooltip | null>}
 */
async function describe(view, offset) {
  /** @type {Hover | null} */
  const hover = await askAt(view, "hover", offset);
  if (!hover) return null;
  const { from, to } = hover.range ? offsetsOf(view.state.doc, hover.range) : { from: offset, to: offset };
  const dom = documentation(/** @type {MarkupContent} */ (hover.contents));
  return { pos: from, end: to, above: true, create: () => ({ dom }) };
}

/** @type {import("@codemirror/state").StateEffectType<Tooltip | null>} */
const setTip = StateEffect.define();

/** A tooltip at the cursor, which lasts until that moves. @type {StateField<Tooltip | null>} */
const tip = StateField.define({
  create: () => /** @type {Tooltip | null} */ (null),
  update(shown, { effects, docChanged, selection }) {
    const set = effects.find((effect) => effect.is(setTip));
    return set ? set.value : docChanged || selection ? null : shown;
  },
  provide: (field) => showTooltip.from(field),
});

/** @param {EditorView} view */
async function showSignature(view) {
  const { head } = view.state.selection.main;
  /** @type {SignatureHelp | null} */
  const help = await askAt(view, "signatureHelp", head);
  const signature = help?.signatures[help.activeSignature ?? 0];
  if (!signature || head !== view.state.selection.main.head) return;
  const active = signature.parameters?.[signature.activeParameter ?? help.activeParameter ?? 0]?.label;
  const marks = Array.isArray(active) ? [{ from: active[0], to: active[1], className: "lit" }] : [];
  const dom = element("div", "documentation", element("pre", "", highlight(signature.label, LANGUAGES.cerune, marks)));
  view.dispatch({ effects: setTip.of({ pos: head, above: true, create: () => ({ dom }) }) });
}

/** @param {EditorView} view */
export async function format(view) {
  const edits = await askAbout(view, "formatting", { options: { tabSize: 4, insertSpaces: true } });
  if (edits) applyEdits(view, edits);
  return edits !== null;
}

/** @param {(location: Location) => void} goTo */
export function assistance(goTo) {
  /** @type {(view: EditorView, offset: number) => Promise<void>} */
  const goToDefinition = async (view, offset) => {
    const [location] = [await askAt(view, "definition", offset)].flat();
    if (location) goTo(location);
  };
  /** @type {(act: (view: EditorView, cursor: number) => unknown) => (view: EditorView) => boolean} */
  const command = (act) => (view) => {
    act(view, view.state.selection.main.head);
    return true;
  };
  const showHover = command(async (view, at) => view.dispatch({ effects: setTip.of(await describe(view, at)) }));
  return [
    autocompletion({ override: [complete], activateOnTypingDelay: 40 }),
    hoverTooltip(describe, { hideOnChange: true }),
    tip,
    keymap.of([
      { key: "F12", run: command(goToDefinition) },
      { key: "Mod-b", run: command(goToDefinition) },
      { key: "Mod-i", run: showHover },
      { key: "Shift-Alt-f", run: command(format) },
    ]),
    EditorView.updateListener.of(({ view, transactions }) => {
      const isTyped = transactions.some((transaction) => transaction.isUserEvent("input.type"));
      const before = view.state.sliceDoc(
        Math.max(0, view.state.selection.main.head - 2),
        view.state.selection.main.head,
      );
      if (isTyped && /(?:\(|, ?)$/.test(before)) showSignature(view);
    }),
    EditorView.domEventHandlers({
      blur: (_, view) => void (view.state.field(tip) && view.dispatch({ effects: setTip.of(null) })),
      mousedown(event, view) {
        const offset = event.ctrlKey || event.metaKey ? view.posAtCoords(event) : null;
        if (offset !== null) goToDefinition(view, offset);
        return offset !== null;
      },
    }),
  ];
}
