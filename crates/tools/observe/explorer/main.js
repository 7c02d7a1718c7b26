// Starts the explorer of a bundle, on what `src/saved/page.rs` wrote into the page.

import { byId } from "#explorer/dom.js";
import { openExplorer, showProgram } from "#explorer/explorer.js";
import { setTrace } from "#explorer/trace.js";
import { focusPane, followAddress, viewListeners } from "#explorer/workspace.js";

/** @type {Map<string, Promise<any>>} */
const unpacked = new Map();

/** @param {string} base64 */
function inflate(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

/** @param {string} name */
async function unpack(name) {
  const stored = document.getElementById(`chunk-${name}`);
  if (stored && !unpacked.has(name)) unpacked.set(name, inflate(stored.textContent ?? ""));
  return unpacked.get(name) ?? null;
}

/** @type {import("#explorer/data.js").Model} */
const model = await unpack("model");
const program = model.files[0].name;
document.title = `${program} · Cerune explorer`;
byId("program").textContent = program;
byId("target").textContent = model.builds[0].target;
byId("logo").title = `cerune ${model.version}`;

openExplorer();
showProgram(model, { stage: (_, stage) => unpack(stage), step: (_, step) => unpack(`pass-${step}`) });
setTrace(await unpack("trace"));

const follow = () => followAddress(location.hash.slice(1), ["source"]);
addEventListener("hashchange", follow);
viewListeners.add((address) => {
  if (`#${address}` !== location.hash) history.replaceState(null, "", `#${address}`);
});
await follow();
focusPane(0);
document.body.classList.add("ready");
