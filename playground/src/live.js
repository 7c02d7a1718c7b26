// Keeps the explorer's panes in step with the project. One request is under way at a time, and only for open panes.

import { model } from "#explorer/data.js";
import { byId } from "#explorer/dom.js";
import { showProgram } from "#explorer/explorer.js";
import { lineIndex, lines } from "#explorer/sources.js";
import { select, state } from "#explorer/state.js";
import { setTrace, trace } from "#explorer/trace.js";
import { followAddress, listingsFor, viewListeners } from "#explorer/workspace.js";
import { selectAtCursor } from "./annotations.js";
import { Compiler } from "./compiler.js";
import { view } from "./editor.js";
import { changed, project, projectListeners } from "./project.js";

/** @import { Report, Stages } from "./protocol.js" */

/** A compilation that has taken this long gives way to a newer one. */
const PATIENCE = 3000;

const compiler = new Compiler();
/** Those that were last asked for. @type {string[]} */
let listings = [];
let [isStale, startedAt] = [false, 0];
/** The files that the panes show, as JSON. */
let shownFiles = "";
/** The panes are not yet those of the project's view. */
let isNewProject = true;
/** @type {Promise<void> | null} */
let working = null;

/** @param {Report | undefined} failure */
function showNotice(failure) {
  const old = model.builds.length && !isNewProject ? "These are the stages from before the error." : "";
  const cause = failure?.details ? old || "The stages will show once the program has no errors." : failure?.text;
  byId("notice").textContent = cause?.replace(/^cerune: /, "") ?? "";
  byId("explorer").classList.toggle("foreign", isNewProject);
}

/**
 * @param {Stages} stages
 * @param {string} files As JSON.
 */
async function show({ model: next, chunks }, files) {
  const isEdited = files !== shownFiles;
  shownFiles = files;
  const { pointed, isHeld } = state;
  const isOwn = pointed.span && model.files[lines[lineIndex(pointed.span.start)].file].group === "user";
  showProgram(next, {
    stage: async (side, stage) => chunks[side]?.[stage] ?? null,
    step: async (build, step, subject) => (await compiler.ask("step", { build, step, subject })).result ?? null,
  });
  if (isNewProject) {
    isNewProject = false;
    await followAddress(project.view, []);
  } else if (!isEdited && isOwn) {
    select({ span: pointed.span, subject: state.subject }, isHeld ? null : view, isHeld);
  } else if (view.hasFocus) {
    selectAtCursor(view);
  }
}

async function work() {
  while (isStale) {
    [isStale, startedAt, listings] = [false, performance.now(), listingsFor(project.view)];
    const [asked, files] = [project, JSON.stringify(project.files)];
    const { result, failure } = await compiler.ask("observe", {
      files: asked.files,
      builds: asked.builds,
      stages: listings,
    });
    if (asked !== project || (failure && isStale)) continue;
    if (result) await show(result, files);
    showNotice(failure);
  }
  working = null;
  byId("explorer").ariaBusy = "false";
}

function refresh() {
  if (working && performance.now() - startedAt > PATIENCE && model.builds.length) compiler.stop();
  isStale = true;
  byId("explorer").ariaBusy = "true";
  working ??= Promise.resolve().then(work);
}

/** Waits until the panes show the project as it is. */
export async function settled() {
  await working;
}

projectListeners.add((change) => {
  if (change === "replaced") isNewProject = true;
  if (["replaced", "text", "files"].includes(change) && trace.steps.length) setTrace([]);
  if (change === "input") return;
  if (change !== "view" || listingsFor(project.view).some((listing) => !listings.includes(listing))) refresh();
});

viewListeners.add((address) => {
  if (isNewProject || address === project.view) return;
  project.view = address;
  changed("view");
});
