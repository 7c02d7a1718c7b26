// The tabs of the files, and the dialog that adds, renames or deletes one.

import { button, byId, element } from "#explorer/dom.js";
import { editorListeners, showFile, shownFile, view } from "./editor.js";
import { hasErrors } from "./problems.js";
import { changed, faultOfName, project } from "./project.js";

/** @import { File } from "./protocol.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("file-dialog"));
const field = /** @type {HTMLInputElement} */ (byId("file-name"));

/** @param {File | null} file Null for a new one. */
function askForName(file) {
  const others = project.files.filter((other) => other !== file);
  byId("file-title").textContent = file ? "Rename or delete this file" : "Add a file";
  byId("file-delete").hidden = !file;
  field.value = file?.name ?? "";
  field.oninput = () => field.setCustomValidity(faultOfName(field.value, others));
  field.setCustomValidity(faultOfName(field.value, others));
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue === "save") {
      const named = Object.assign(file ?? { text: "" }, { name: field.value });
      if (!file) project.files.push(named);
      showFile(named);
    } else if (dialog.returnValue === "delete") {
      project.files = others;
      showFile(others[0]);
    } else {
      return;
    }
    changed("files");
    view.focus();
  };
  dialog.showModal();
}

/** @param {File} file */
function tab(file) {
  const isOwn = project.files.includes(file);
  const label = isOwn ? file.name : `${file.name.replace(/^.*?\/(\w+)\/(.*)\.ceru$/, "$1:$2")} (read only)`;
  const choose = () => {
    showFile(file);
    view.focus();
  };
  const made = element("div", "tab", button(label, "", choose, hasErrors(file.name) ? "has-errors" : ""));
  made.children[0].ariaCurrent = String(file === shownFile);
  if (file === shownFile && isOwn && file !== project.files[0]) {
    made.append(
      Object.assign(
        button("…", "Rename or delete", () => askForName(file)),
        { ariaLabel: "Rename or delete" },
      ),
    );
  }
  return made;
}

let drawn = "";
/** @type {File | undefined} */
let drawnFor;

editorListeners.add(() => {
  const files = [...new Set([...project.files, shownFile])];
  const wanted = JSON.stringify(files.map(({ name }) => [name, hasErrors(name)]));
  if (wanted !== drawn || drawnFor !== shownFile) byId("tabs").replaceChildren(...files.map(tab));
  [drawn, drawnFor] = [wanted, shownFile];
});
byId("add-file").addEventListener("click", () => askForName(null));
