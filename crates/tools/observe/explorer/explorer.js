// The explorer as its two pages use it: a bundle shows one program, and the playground another after each edit.
//
// The page has the elements `stages`, `search`, `sidebar`, `panes`, `status`, `theme`, `open-help`, `help` and `keys`.

import { setLoader } from "#explorer/build.js";
import { model, setModel } from "#explorer/data.js";
import { openFunctionList } from "#explorer/functions.js";
import { listenToKeys } from "#explorer/keys.js";
import { readNotes } from "#explorer/notes.js";
import { readSources } from "#explorer/sources.js";
import { announce, findFunction, firstSubject, listeners, nameOfFunction, state } from "#explorer/state.js";
import { showStatus } from "#explorer/status.js";
import { openWorkspace } from "#explorer/workspace.js";

/** @import { Loader } from "#explorer/build.js" */
/** @import { Model } from "#explorer/data.js" */

/** @param {[keys: string, meaning: string][]} [moreKeys] The page's own, for the help. */
export function openExplorer(moreKeys = []) {
  listeners.add(showStatus);
  showStatus();
  listenToKeys(moreKeys);
  openFunctionList();
  openWorkspace();
}

/**
 * The panes stay as they are, and so do the function and the pass if the new program has them.
 * @param {Model} next
 * @param {Loader} loader
 */
export function showProgram(next, loader) {
  const shown = nameOfFunction(state.subject);
  setModel(next);
  setLoader(loader);
  readSources();
  readNotes();
  state.subject = findFunction(shown) ?? firstSubject();
  state.steps = model.builds.map(({ steps }, side) => (state.steps[side] < steps.length ? state.steps[side] : 0));
  Object.assign(state, { pointed: { span: null }, isHeld: false });
  announce("program", null);
}
