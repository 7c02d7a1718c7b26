// Starts the playground.

import { byId } from "#explorer/dom.js";
import { openExplorer } from "#explorer/explorer.js";
import { format } from "./assist.js";
import { Compiler } from "./compiler.js";
import { keepSaving, openProject, restore } from "./drafts.js";
import { view } from "./editor.js";
import { toast } from "./layout.js";
import { isLink, linkTo, readLink } from "./link.js";
import { settled } from "./live.js";
import { openWelcome } from "./programs.js";
import { project, projectListeners } from "./project.js";
import { run, stop, test } from "./run.js";
import { offerChoices } from "./settings.js";
import "./download.js";
import "./tabs.js";

/** @type {[keys: string, meaning: string][]} */
const KEYS = [
  ["Ctrl+Enter", "Run; with Shift, run the tests; with Alt, step through"],
  ["Ctrl+Space", "Complete"],
  ["Ctrl+I", "Describe the name at the cursor"],
  ["Ctrl+B F12", "Go to its definition, as Ctrl+click does"],
  ["F8 Ctrl+.", "Go to the next error; apply its fix"],
  ["Shift+Alt+F", "Format"],
  ["Alt+P", "Go to the next check or copy that a pass removed"],
  ["Esc Tab", "Leave the editor. The keys below work outside it"],
];

async function share() {
  const field = /** @type {HTMLInputElement} */ (byId("link"));
  try {
    field.value = await linkTo(project);
  } catch (cause) {
    return toast(/** @type {Error} */ (cause).message);
  }
  byId("link-state").textContent = "";
  /** @type {HTMLDialogElement} */ (byId("share-dialog")).showModal();
  field.select();
  // Where the browser refuses, the link is there to copy by hand.
  navigator.clipboard
    ?.writeText(field.value)
    .then(() => byId("link-state").append("It is on your clipboard."), Boolean);
}

/** Says whether the address was a link that could be read. From then on the tab keeps the project, not the address. */
async function followLink() {
  const { hash, pathname, search } = location;
  if (!isLink(hash)) return false;
  const shared = await readLink(hash).catch(() => null);
  if (shared) openProject(shared);
  else toast("This link cannot be read: it was cut short or changed, or holds more than 2 MiB.");
  history.replaceState(null, "", pathname + search);
  return shared !== null;
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  event.stopPropagation();
  if (event.shiftKey) test();
  else run(event.altKey);
}

const ACTIONS = {
  run: () => run(false),
  step: () => run(true),
  test,
  stop,
  share,
  format: async () => (await format(view)) || toast("Only Cerune without syntax errors can be formatted."),
};
for (const [id, act] of Object.entries(ACTIONS)) byId(id).addEventListener("click", act);
addEventListener("keydown", press, { capture: true });
addEventListener("hashchange", followLink);
projectListeners.add((change) => {
  if (change !== "replaced") return;
  byId("title").textContent = project.title;
  document.title = `${project.title} · Cerune playground`;
});
keepSaving((isSaved) => {
  byId("unsaved").hidden = isSaved;
});

openExplorer(KEYS);
if (!(await followLink()) && !restore()) openWelcome();

const compiler = new Compiler();
const { result: choices } = await compiler.ask("describe", {});
compiler.stop();
if (choices) offerChoices(choices);
byId("logo").title = `cerune ${choices?.version}`;
await settled();
document.body.classList.add("ready");
// It is absent where the page is not served securely, and then only a reload needs the network.
navigator.serviceWorker?.register("offline.js").catch(console.warn);
