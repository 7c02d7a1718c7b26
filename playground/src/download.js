// Executables, made in the tab.

import { button, byId, element } from "#explorer/dom.js";
import { Compiler } from "./compiler.js";
import { dropDown, toast } from "./layout.js";
import { project } from "./project.js";
import { flagsOf } from "./settings.js";

const PRODUCTS = [
  ["x86_64-unknown-linux-gnu", "Linux, x86-64", "main"],
  ["aarch64-unknown-linux-gnu", "Linux, AArch64", "main"],
  ["aarch64-apple-darwin", "macOS, Apple silicon", "main"],
  ["x86_64-apple-darwin", "macOS, Intel", "main"],
  ["x86_64-pc-windows-msvc", "Windows, x86-64", "main.exe"],
  ["wasm32-wasip1", "WebAssembly, for WASI", "main.wasm"],
];

/**
 * Hands the user a file.
 * @param {string} name
 * @param {BlobPart} contents
 */
export function save(name, contents) {
  const href = URL.createObjectURL(new Blob([contents], { type: "application/octet-stream" }));
  Object.assign(element("a", ""), { href, download: name.slice(name.lastIndexOf("/") + 1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {string} target
 * @param {string} name
 */
async function download(target, name) {
  byId("downloads").hidePopover();
  const compiler = new Compiler();
  const reply = await compiler.ask("executable", { files: project.files, settings: { ...project.builds[0], target } });
  compiler.stop();
  if (reply.failure) return toast(`There is no executable: ${reply.failure.text.replace(/^cerune: |\n.*/gs, "")}`);
  save(name, reply.attachments[0]);
  const quarantine = target.includes("darwin") ? ` && xattr -c ${name}` : "";
  if (name === "main") toast(`To run it: chmod +x ${name}${quarantine} && ./${name}`);
}

dropDown("downloads", () => {
  const products = PRODUCTS.map(([target, label, name]) => {
    const command = ["cerune build-exe main.ceru", ...flagsOf(project.builds[0]), "--target", target].join(" ");
    return Object.assign(
      button(label, command, () => download(target, name)),
      { name: target },
    );
  });
  const sources = project.files.map(({ name, text }) => button(name, "", () => save(name, text)));
  return [element("h2", "", "Executable"), ...products, element("h2", "", "Source"), ...sources];
});
