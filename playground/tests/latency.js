// Measures the time from a keystroke to its error, and to the panes, in a program of over 300 lines:
//
//     playground/build && node playground/tests/latency.js

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { BROWSERS, fragmentOf, launch, ROOT, serve } from "./support.js";

const [WARM_UP, ROUNDS] = [5, 15];
/** @type {[optimize: boolean, panes: string][]} */
const VIEWS = [
  [false, "mir,assembly"],
  [true, "graph,assembly"],
  [true, "passes,assembly"],
  [true, "llvm"],
];

const [rays, formulas] = ["ray_tracer", "derivative"].map((name) =>
  readFileSync(join(ROOT, `examples/${name}.ceru`), "utf8"),
);
const text = [
  formulas.replace("fn main", "fn tabulate").replace(/^import .*/m, (line) => `${line}\nimport "std:file" as file;`),
  rays.replace(/^import .*\n/gm, "").replace(/^fn main.*/m, "$&\n    tabulate()?;\n    print(1);"),
].join("");

/**
 * Runs in the page. Gives the time from the next key until the frame in which `selector` matches has been laid out.
 * @param {string} selector
 */
function time(selector) {
  const result = new Promise((resolve) => {
    /** @param {KeyboardEvent} key */
    const watch = (key) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector(selector)) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - key.timeStamp)));
      });
      observer.observe(document.body, { subtree: true, attributes: true, childList: true });
    };
    addEventListener("keydown", watch, { once: true, capture: true });
  });
  Object.assign(window, { result });
}

const server = await serve();
console.log(`${text.split("\n").length} lines; the median and the worst of ${ROUNDS} keystrokes, in ms`);
for (const name of BROWSERS) {
  const browser = await launch(name);
  const page = await browser.newPage();
  await page.setViewport({ width: 1440, height: 860 });
  /** @type {(key: import("puppeteer-core").KeyInput, selector: string) => Promise<number>} */
  const timed = async (key, selector) => {
    await page.waitForSelector("#explorer[aria-busy=false]");
    await sleep(200);
    await page.evaluate(time, selector);
    await page.keyboard.press(key);
    return page.evaluate(() => Reflect.get(window, "result"));
  };
  for (const [optimize, view] of VIEWS) {
    await page.goto(`${server.address}icon.svg`);
    await page.goto(
      server.address + fragmentOf({ files: [{ name: "main.ceru", text }], builds: [{ optimize }], view }),
    );
    await page.waitForSelector("body.ready");
    await page.focus(".cm-content");
    await page.keyboard.down("Control");
    await page.keyboard.press("End");
    await page.keyboard.up("Control");
    await (await page.waitForSelector('.cm-line::-p-text("print(1);")'))?.click();
    for (const key of /** @type {const} */ (["End", "ArrowLeft", "ArrowLeft"])) await page.keyboard.press(key);
    /** @type {number[][]} */
    const [errors, panes] = [[], []];
    for (let round = 0; round < WARM_UP + ROUNDS; round++) {
      errors.push(await timed("+", "#problem.error"));
      await page.waitForSelector("#notice:not(:empty)");
      panes.push(await timed("1", "#explorer[aria-busy=false] #notice:empty"));
    }
    const [error, pane] = [errors, panes].map((times) => {
      const sorted = times.slice(WARM_UP).sort((one, other) => one - other);
      return `${Math.round(sorted[ROUNDS >> 1])} / ${Math.round(sorted[ROUNDS - 1])}`;
    });
    console.log(`${name} ${optimize ? "-O" : "  "} ${view.padEnd(16)} error ${error.padEnd(10)} panes ${pane}`);
  }
  await browser.close();
}
server.close();
