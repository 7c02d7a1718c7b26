// The cases of `tests/cases`, inside each browser. `docs/testing.md` has their markers.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { buildSync } from "esbuild";
import { BROWSERS, launch, ROOT, RUNS_EVERYTHING, sampler, serve } from "./support.js";

/** @import { File, Settings } from "../src/protocol.js" */
/** @typedef {{ name: string, files: File[] }} Case */
/** @typedef {typeof import("./inside.js").inside} Inside */

const TARGETS = ["x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

function readCases() {
  const folder = join(ROOT, "tests/cases");
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ceru"));
  return paths.sort().flatMap((path) =>
    readFileSync(join(folder, path), "utf8")
      .split(/^\/\/--- /m)
      .slice(1)
      .map((text) => {
        const files = text.split(/^\/\/\+\+\+ /m).map((part) => ({
          name: part.slice(0, part.indexOf("\n")).trim(),
          text: part.slice(part.indexOf("\n") + 1),
        }));
        const name = `${path.replace(".ceru", "")}/${files[0].name}`;
        files[0].name = "main.ceru";
        return { name, files };
      }),
  );
}

const CASES = readCases();

/**
 * @param {Case} one
 * @param {string} marker
 */
function marks({ files }, marker) {
  const pattern = new RegExp(`//${marker}(?: (.*)|$)`, "s");
  return files.flatMap(({ name, text }) =>
    text.split("\n").flatMap((line, at) => {
      const found = pattern.exec(line);
      return found ? { place: `${name}:${at + 1}`, text: found[1] ?? "" } : [];
    }),
  );
}

/** @type {(one: Case, marker: string) => string} */
const linesOf = (one, marker) =>
  marks(one, marker)
    .map(({ text }) => `${text}\n`)
    .join("");
/** @type {(one: Case, marker: string) => string[]} */
const wordsOf = (one, marker) => linesOf(one, marker).match(/\S+/g) ?? [];

/**
 * @param {Case} one
 * @param {Settings} settings
 */
function compilationOf(one, settings) {
  const words = wordsOf(one, "%");
  const defines = [];
  for (let at = 0; at < words.length; at += 2) {
    const [flag, value] = [words[at].replace(/^-+/, ""), words[at + 1]];
    if (flag === "D") defines.push(value.split(/=(.*)/, 2));
    else Object.assign(settings, { [flag]: flag === "passes" ? value : Number(value) });
  }
  return { files: one.files, settings: { ...settings, defines } };
}

/**
 * @param {Case} one
 * @param {Awaited<ReturnType<Inside["run"]>>} ran
 */
function check(one, { result, failure, output, errors }) {
  const [[error], [stop], [exit]] = ["! error", "! stop", "! exit"].map((marker) => marks(one, marker));
  const report = failure ?? result?.stop;
  const place = `${report?.details?.location?.path.replace(/^\//, "")}:${report?.details?.location?.line}`;
  // A draft's frames are far larger.
  if (!RUNS_EVERYTHING && failure?.text.includes("on a browser's stack")) return;
  if (error) {
    assert.equal(place, error.place, report?.text);
    return assert.ok(failure?.text.includes(error.text), failure?.text);
  }
  assert.equal(failure?.text, undefined);
  assert.equal(output, linesOf(one, ">"));
  if (stop) assert.deepEqual([report?.details?.code, place], [stop.text, stop.place], report?.text);
  assert.equal(result?.status, exit ? Number(exit.text) : Number(Boolean(stop)), report?.text);
  // The page shows a stop's place where a record has its node.
  for (const { text } of marks(one, "! stderr"))
    assert.ok(`${errors}${report?.text}`.includes(text.replace(/ node=.*/, "")), `${errors}${report?.text}`);
}

const [{ text: inside }] = buildSync({
  entryPoints: [join(import.meta.dirname, "inside.js")],
  bundle: true,
  write: false,
}).outputFiles;

for (const name of BROWSERS) {
  describe(name, () => {
    /** @type {import("puppeteer-core").Page} */
    let page;
    let close = async () => {};
    before(async () => {
      const [server, browser] = await Promise.all([serve(), launch(name)]);
      close = () => browser.close().then(server.close);
      page = await browser.newPage();
      await page.goto(`${server.address}licenses.txt`);
      await page.evaluate(inside);
    });
    after(() => close());

    for (const optimize of [false, true]) {
      for (const one of CASES.filter(sampler(120, `${name} ${optimize}`))) {
        test(`runs ${one.name}${optimize ? " -O" : ""}`, async () => {
          const fields = {
            ...compilationOf(one, { target: TARGETS[0], optimize }),
            input: linesOf(one, "<"),
            arguments: wordsOf(one, "\\$"),
          };
          check(
            one,
            await page.evaluate((fields) => /** @type {Inside} */ (Reflect.get(window, "inside")).run(fields), fields),
          );
        });
      }
    }

    // Neither depends on the browser.
    if (name !== BROWSERS[0]) return;
    const rays = {
      name: "ray_tracer",
      files: [{ name: "main.ceru", text: readFileSync(join(ROOT, "examples/ray_tracer.ceru"), "utf8") }],
    };
    const explored = [rays, ...CASES.filter(sampler(200, "explorer")).filter((one) => !marks(one, "! error").length)];
    for (const [at, one] of explored.entries()) {
      test(`the graphs are the IR's, and each mark goes in its diff: ${one.name}`, async () => {
        const compilation = compilationOf(one, { target: TARGETS[at % TARGETS.length], optimize: true });
        const { faults, graphs, marks } = await page.evaluate(
          (compilation) => /** @type {Inside} */ (Reflect.get(window, "inside")).explore(compilation),
          compilation,
        );
        assert.deepEqual(faults, []);
        assert.ok(graphs > 0 && (one !== rays || marks > 0));
      });
    }
  });
}
