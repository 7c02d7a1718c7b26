// Starts the explorer.

import { model } from "#explorer/data.js";
import { byId } from "#explorer/dom.js";
import { openFunctionList } from "#explorer/functions.js";
import { listenToKeys } from "#explorer/keys.js";
import { listeners } from "#explorer/state.js";
import { showStatus } from "#explorer/status.js";
import { openWorkspace } from "#explorer/workspace.js";

const program = model.files[0].name;
document.title = `${program} · Cerune explorer`;
byId("program").textContent = program;
byId("target").textContent = model.target;
byId("logo").title = `cerune ${model.version}`;

listeners.add(showStatus);
showStatus();
listenToKeys();
openFunctionList();
await openWorkspace();
document.body.classList.add("ready");
