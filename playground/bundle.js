// Writes `dist` from `src` and the compiler's module, whose path is the argument. `build` calls this.

import { createHash } from "node:crypto";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { examples } from "./examples.js";

const module = resolve(process.argv[2]);
process.chdir(import.meta.dirname);
rmSync("dist", { recursive: true, force: true });

/** @type {import("esbuild").Plugin} */
const menu = {
  name: "examples",
  setup(build) {
    build.onResolve({ filter: /^playground:examples$/ }, ({ path }) => ({ path, namespace: "examples" }));
    build.onLoad({ filter: /./, namespace: "examples" }, () => ({
      contents: JSON.stringify(examples()),
      loader: "json",
    }));
  },
};
const common = { absWorkingDir: import.meta.dirname, bundle: true, minify: true, outdir: "dist" };
const page = await build({
  ...common,
  entryPoints: ["src/main.js", "src/style.css"],
  format: "esm",
  plugins: [menu],
  metafile: true,
});
await build({ ...common, entryPoints: ["src/worker.js"] });
copyFileSync(module, "dist/cerune.wasm");
for (const name of ["index.html", "icon.svg"]) copyFileSync(`src/${name}`, `dist/${name}`);

const packages = new Set(
  Object.keys(page.metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
const licences = ["..", ...packages].map((folder) => {
  const name = readdirSync(folder).find((file) => /^licen[sc]e/i.test(file));
  return `${folder === ".." ? "cerune" : folder.replace(/.*node_modules\//, "")}\n\n${readFileSync(`${folder}/${name}`, "utf8")}`;
});
writeFileSync("dist/licenses.txt", licences.join("\n\n"));

const files = readdirSync("dist").sort();
const contents = files.map((name) => readFileSync(`dist/${name}`));
const hash = createHash("sha256").update(Buffer.concat(contents)).digest("hex");
await build({ ...common, entryPoints: ["src/offline.js"], define: { RELEASE: JSON.stringify({ hash, files }) } });

const size = contents.reduce((sum, bytes) => sum + gzipSync(bytes).length, 0);
console.log(`playground/dist: ${(size / 1e6).toFixed(2)} MB gzipped`);
