// The menu of programs: the user's drafts, the tour and the examples.

import EXAMPLES from "playground:examples";
import { button, byId, element } from "#explorer/dom.js";
import { deleteDraft, drafts, openProject } from "./drafts.js";
import { view } from "./editor.js";
import { dropDown } from "./layout.js";
import { project, readProject } from "./project.js";

/** @import { Draft } from "./drafts.js" */
/** @typedef {(typeof EXAMPLES)[number]} Example */

export function openWelcome() {
  openProject(readProject(EXAMPLES[0]));
}

/**
 * @param {string} title
 * @param {string} about
 * @param {() => void} open
 */
function item(title, about, open) {
  const made = button(title, about, () => {
    byId("programs").hidePopover();
    open();
    view.focus();
  });
  if (about) made.append(element("small", "", about));
  return made;
}

/** The settings and the panes stay as they are. @param {Example} example */
function exampleItem(example) {
  const open = () => openProject(readProject({ builds: project.builds, view: project.view.split("&")[0], ...example }));
  return item(example.title, example.about, open);
}

/** @param {Draft} draft */
function draftItem(draft) {
  const time = new Date(draft.time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const remove = button("×", "Delete this draft", () => {
    if (!confirm(`Delete the draft “${draft.project.title}” of ${time}?`)) return;
    deleteDraft(draft.key);
    row.remove();
  });
  remove.ariaLabel = remove.title;
  const row = element(
    "div",
    "draft",
    item(draft.project.title, time, () => openProject(draft.project, draft)),
    remove,
  );
  return row;
}

dropDown("programs", () => {
  const groups = [...Map.groupBy(EXAMPLES, ({ group }) => group)].map(([group, members]) => ({
    group,
    items: members.map(exampleItem),
  }));
  return [{ group: "Your drafts", items: drafts().map(draftItem) }, ...groups]
    .filter(({ items }) => items.length)
    .map(({ group, items }) => element("section", "", element("h2", "", group), ...items));
});
