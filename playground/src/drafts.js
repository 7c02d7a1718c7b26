// Keeps what is typed in the browser's storage.
//
// The tab keeps its whole project, for a reload. Once that is edited it is also a *draft*, which outlasts the tab, and
// which opening an example or a link leaves alone. Two tabs that edit one draft go on as two drafts.

import { project, projectListeners, readProject, replaceProject } from "./project.js";

/** @import { Project } from "./project.js" */
/** @typedef {{ key: string, time: number, project: Project }} Draft */

const [TAB, DRAFT] = ["cerune-tab", "cerune-draft:"];

/** The draft that this tab edits, and the time at which we know it. @type {{ key: string, time: number } | null} */
let own = null;

/**
 * Storage may be forbidden, or hold anything.
 * @param {"localStorage" | "sessionStorage"} storage
 * @param {string} key
 */
function read(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/** The newest first. @returns {Draft[]} */
export function drafts() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(DRAFT));
    const stored = keys.map((key) => ({ key, ...read("localStorage", key) }));
    const all = stored.map(({ key, time, project }) => ({ key, time: Number(time), project: readProject(project) }));
    return all.sort((one, other) => other.time - one.time);
  } catch {
    return [];
  }
}

/** @param {string} key */
export function deleteDraft(key) {
  localStorage.removeItem(key);
}

/**
 * @param {Project} next
 * @param {{ key: string, time: number } | null} [draft] The one that it is.
 */
export function openProject(next, draft = null) {
  own = draft && { key: draft.key, time: draft.time };
  replaceProject(next);
}

/** Opens what this tab had, or else the newest draft. Says whether there was either. */
export function restore() {
  const [tab, newest] = [read("sessionStorage", TAB), drafts()[0]];
  if (tab) openProject(readProject(tab.project), tab.own);
  else if (newest) openProject(newest.project, newest);
  return Boolean(tab ?? newest);
}

/** @param {boolean} isEdit */
function save(isEdit) {
  const isOurs = own !== null && read("localStorage", own.key)?.time === own.time;
  if (isEdit) own = { key: own && isOurs ? own.key : `${DRAFT}${Date.now()}${Math.random()}`, time: Date.now() };
  sessionStorage.setItem(TAB, JSON.stringify({ own, project }));
  if (own && (isEdit || isOurs)) localStorage.setItem(own.key, JSON.stringify({ time: own.time, project }));
}

/** @param {(isSaved: boolean) => void} report */
export function keepSaving(report) {
  projectListeners.add((change) => {
    try {
      save(["text", "files", "input"].includes(change));
      report(true);
    } catch {
      report(false);
    }
  });
}
