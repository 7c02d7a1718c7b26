// Uses the explorer as a person does, with a real mouse and keyboard. `explorer.rs` makes the bundles in the working
// folder, and names the browser and its flags.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { after, afterEach, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const PATIENCE = 60_000;
const WIDE = { width: 1600, height: 800 };
const [executablePath, ...args] = process.argv.slice(2);
const browser = await puppeteer.launch({ executablePath, args, pipe: true, timeout: PATIENCE });
const page = await browser.newPage();
page.setDefaultTimeout(PATIENCE);
await page.setViewport(WIDE);

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(String(error)));
page.on("request", (request) => /^(file|data|blob|about):/.test(request.url()) || faults.push(request.url()));
afterEach(() => assert.deepEqual(faults.splice(0), []));
after(() => browser.close());

/**
 * @param {string} bundle
 * @param {string} panes
 */
async function open(bundle, panes) {
  await page.goto("about:blank");
  await page.goto(`${pathToFileURL(`${bundle}/index.html`)}#${panes}`);
  await page.waitForSelector("body.ready .row");
}

/**
 * The text of the elements that match, joined.
 * @param {string} selector
 */
function textOf(selector) {
  return page.$$eval(selector, (all) => all.map((one) => one.textContent).join(""));
}

/**
 * Waits until the text of the elements that match, joined, is as expected.
 * @param {string} selector
 * @param {RegExp} expected
 */
async function expect(selector, expected) {
  const deadline = Date.now() + PATIENCE / 2;
  while (!expected.test(await textOf(selector)) && Date.now() < deadline) {
    await page.evaluate(() => new Promise(requestAnimationFrame));
  }
  assert.match(await textOf(selector), expected, selector);
}

/**
 * Moves the mouse to a word of a line.
 * @param {string} pane
 * @param {string} line
 * @param {string} word
 */
async function point(pane, line, word) {
  const found = await page.waitForFunction(
    (pane, line, word) => {
      const rows = [...document.querySelectorAll(`#pane-${pane} :is(.row, .line)`)];
      const spans = rows.find((row) => row.textContent?.includes(line))?.querySelectorAll("span, b") ?? [];
      const box = [...spans].find((span) => span.textContent?.trim() === word)?.getBoundingClientRect();
      return box && [box.x + box.width / 2, box.y + box.height / 2];
    },
    {},
    pane,
    line,
    word,
  );
  const [x, y] = /** @type {number[]} */ (await found.jsonValue());
  await page.mouse.move(x, y);
}

async function click() {
  await page.mouse.down();
  await page.mouse.up();
}

/** @param {import("puppeteer-core").KeyInput[]} keys */
async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

test("pointing at the source lights up every stage", async () => {
  await open("small", "source");
  await point("source", "sum += values[i]", "+");
  await click();
  const expected = {
    tokens: /sum.*\+=.*values/,
    ast: /assign \+=/,
    uir: /update/,
    hir: /add\.i64=/,
    mir: /check_index.*add\.i64/,
    graph: /check_index.*add\.i64/,
    pir: /checked add/,
    passes: /checked add/,
    ssa: /checked add/,
    ssa_lowered_mir: /checked add/,
    lir: /addq/,
    assembly: /addq.*4[89a-f] 0[13] /,
    bytecode: /add_checked/,
    c: /ce_add_i64/,
    llvm: /cerune\.add\.i64/,
    qbe: / add /,
    wat: /i64\.add/,
  };
  for (const [stage, text] of Object.entries(expected)) {
    await page.click(`[data-stage=${stage}]`);
    await expect(`#pane-${stage} :is(.within, .exact, .lit)`, text);
    await page.click(`[data-stage=${stage}]`);
  }
});

test("pointing at a stage lights up the source", async () => {
  await open("small", "source,hir,mir&function=total");
  await point("mir", "check_index %values", "check_index");
  await expect("#pane-source .lit", /^values\[i\]$/);
  await expect("#status", /main\.ceru:4:16.*HIR #\d+/);
  await point("hir", "length(", "length");
  await expect("#pane-source .lit", /^array_len\(values\)$/);
});

test("the source shows what remains, and leads to the pass that removed the rest", async () => {
  await open("small", "source,passes");
  await expect("#pane-source .chip.kept-check", /overflow/);
  await point("source", "sum += values[i]", "bounds");
  await click();
  await expect("#status", /Removed by \w+: the check for array-index-out-of-bounds/);
  await expect("#pane-passes .deleted", /check .* else array-index-out-of-bounds/);
  const shown = await textOf("#pane-passes .caption");
  await press("[");
  await page.waitForFunction((old) => document.querySelector(".caption")?.textContent !== old, {}, shown);
});

test("a closure is a function of its own, and lights up its part of the source", async () => {
  await open("closures", "source,mir");
  await point("source", "item * step", "*");
  await click();
  await expect("#pane-mir :is(.within, .exact, .lit)", /mul\.i64/);
  await expect("#pane-source .lit", /^item \* step$/);
  await expect("#pane-source .keyword", /ifis/);
});

test("the graph has the loop", async () => {
  await open("small", "source,graph&function=total");
  await page.waitForSelector("#pane-graph .edge.back");
  await page.waitForSelector("#pane-graph .edge.else");
  await point("graph", "check_index", "check_index");
  await expect("#pane-source .lit", /^values\[i\]$/);
});

test("the keyboard does what the mouse does", async () => {
  await open("small", "source,mir&function=total");
  await press("ArrowDown");
  await expect("#pane-source .lit", /^mut sum: i64 = 0;$/);
  await expect("#pane-mir .within", /copy 0i64/);
  await press("j", "j", "ArrowRight", "ArrowRight", "ArrowRight");
  await expect("#pane-source .lit", /^values\[i\]$/);
  await press("w");
  await expect("#pane-source .lit", /^sum \+= values\[i\]$/);
  await press("Escape");
  await expect("#pane-mir :is(.within, .exact)", /^$/);
  await press("2", "x");
  assert.equal(await page.$("#pane-mir"), null);

  const background = () => page.$eval("body", (body) => getComputedStyle(body).backgroundColor);
  const before = await background();
  await press("t");
  assert.notEqual(await background(), before);
  await press("?");
  await expect("dialog[open]", /Find a function/);
});

test("search reaches the runtime, which is folded away until then", async () => {
  await open("small", "source,mir");
  await expect("#functions .name", /^totalmain$/);
  assert.doesNotMatch(await textOf("#pane-mir .heading"), /rt:/);
  await press("/");
  await page.keyboard.type("ARRAY::dup");
  await expect("#functions .name", /^rt:array::duplicate<i64>$/);
  await press("Enter");
  await expect("#pane-mir .heading", /fn rt:array::duplicate/);
  await expect("#pane-source .row", /fn duplicate</);
});

test("the gap between two panes can be dragged", async () => {
  await open("small", "source,mir");
  const width = () => page.$eval("#pane-source", (pane) => pane.clientWidth);
  const before = await width();
  const { x = 0, y = 0 } = (await (await page.$("#pane-source .divider"))?.boundingBox()) ?? {};
  await page.mouse.move(x + 4, y + 100);
  await page.mouse.down();
  await page.mouse.move(x - 196, y + 100);
  await page.mouse.up();
  assert.ok(Math.abs(before - 200 - (await width())) < 8);
});

test("markup in the source stays text, and columns count past wide characters", async () => {
  await open("small", "source,hir");
  await expect("#pane-source .row", /<\/script><script>document\.title = "run"<\/script><!-- <img/);
  await expect("#pane-hir .row", /<\/script><b>#1 ; hir=#2<\/b>/);
  await point("source", "😀", "40");
  await expect("#pane-hir .lit", /^#\d+ 40i64$/);
  assert.equal(await page.title(), "main.ceru · Cerune explorer");
  assert.equal(await page.$("img, code b"), null);
});

test("a long program has only the rows in view, and panes scroll to the selection", async () => {
  await open("long", "source,assembly");
  await press("/");
  await page.keyboard.type("step377");
  await press("Enter");
  await point("source", "x + 377", "+");
  await expect("#pane-assembly .exact", /\$377/);
  await page.$eval("#pane-source .scroller", (scroller) => scroller.scrollTo(0, 0));
  await point("source", "x + 3;", "+");
  await expect("#pane-assembly .exact", /\$3,/);
  assert.ok((await page.$$(".row")).length < 200);
});

test("the optimized graph has every block and edge, the cold ones too", async () => {
  const bodies = readdirSync("rays").flatMap((file) => {
    const step = /pass-(\d+)/.exec(file)?.[1];
    const functions = step ? readFileSync(`rays/${file}`, "utf8").matchAll(/^fn @"?([^"(]+)"?\(.*?^}/gms) : [];
    return [...functions].map(([text, name]) => ({ step, text, name }));
  });
  const [{ step, text, name }] = bodies
    .filter(({ text }) => text.includes(": cold"))
    .sort((a, b) => a.text.length - b.text.length);
  await page.setViewport({ width: 2400, height: 4000 });
  await open("rays", `graph&${new URLSearchParams({ function: name, step: String(Number(step)) })}`);
  await expect(
    "#pane-graph .block-label",
    new RegExp(
      `^${text
        .match(/^b\d+:(?: cold)?/gm)
        ?.join("")
        .replaceAll(":", "")}$`,
    ),
  );
  assert.equal((await page.$$("#pane-graph .edge")).length, text.match(/(?:jump|then|else) b\d+/g)?.length);
  await page.setViewport(WIDE);
});

test("a check that went in an inlined copy leads there, and says so", async () => {
  await open("inlined", "source&function=at");
  await point("source", "values[i]", "bounds");
  await click();
  await expect("#pane-passes .subject", /^main$/);
  await expect("#pane-passes .remark", /in the copy of at that was inlined into main/);
  await expect("#pane-passes .deleted.exact", /array-index-out-of-bounds/);
  await open("inlined", "source");
  await press("p");
  await expect("#pane-passes .deleted.exact", /array-index-out-of-bounds/);
});

test("a trace is stepped through, and the address holds the event", async () => {
  await open("traced", "");
  await expect("#pane-trace .exact", /call total/);
  await press("2", "ArrowRight", "ArrowDown", "ArrowDown");
  await expect("#pane-source .lit", /^return sum;$/);
  await expect("#pane-assembly :is(.within, .exact)", /ret|mov/);
  await open("traced", await page.evaluate(() => location.hash.slice(1)));
  await expect("#pane-trace .summary", /^4 of/);
  await press("2", "ArrowLeft");
  await expect("#pane-source .lit", /^total\(second\)$/);
});

test("small windows have room for the diff, the marks and the bytes, and keep the selection in view", async () => {
  /** Of the elements that match, those whose middle is not past the pane's edge. @param {string} selector */
  const shareInView = async (selector) => {
    await page.waitForSelector(selector);
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
    return page.$$eval(selector, (all) => {
      const edge = all[0].closest(".pane")?.getBoundingClientRect().right ?? 0;
      const boxes = all.map((one) => one.getBoundingClientRect());
      return boxes.filter(({ x, width }) => x + width / 2 <= edge).length / all.length;
    });
  };
  await page.setViewport({ width: 1280, height: 720 });
  await open("rays", "source,passes,assembly&function=pixel");
  assert.equal(await shareInView("#pane-source .chip"), 1);
  // A long instruction comes before its bytes.
  assert.ok((await shareInView("#pane-assembly .bytes")) > 0.8);
  await page.setViewport({ width: 640, height: 720 });
  await open("rays", "source&function=pixel");
  await press(...Array(24).fill("j"));
  const selected = await page
    .waitForSelector("#pane-source .row:has(.lit)")
    .then((row) => row?.evaluate((one) => one.textContent));
  for (const stage of ["passes", "assembly"]) await page.click(`[data-stage=${stage}]`);
  await page.waitForFunction(
    (text) => {
      const row = document.querySelector("#pane-source .row:has(.lit)");
      const [own, pane] = [row, row?.closest(".scroller")].map((one) => one?.getBoundingClientRect());
      return row?.textContent === text && own && pane && own.top >= pane.top && own.bottom <= pane.bottom;
    },
    {},
    selected,
  );
  assert.ok(await page.$eval("#pane-passes .scroller", (list) => list.clientHeight > 160));
  await page.setViewport(WIDE);
});

test("a loop says whether it was vectorized", async () => {
  await open("small", "source");
  await expect("#pane-source .chip:is(.vector-loop, .scalar-loop)", /^(vector|scalar)$/);
});

test("the first view is main, the address holds the view, and the view follows it", async () => {
  await open("small", "source,mir");
  await expect("#functions .current .name", /^main$/);
  await point("source", "sum += values[i]", "bounds");
  await click();
  await expect("#pane-passes .deleted", /array-index-out-of-bounds/);
  const address = await page.evaluate(() => location.hash);
  assert.match(address, /^#source,mir,passes&function=total&step=\d+&span=\d+-\d+$/);
  await page.evaluate(() => location.assign("#hir&function=main"));
  await expect(".pane h2", /^HIR$/);
  await page.evaluate((address) => location.assign(address), address);
  await expect("#pane-source .lit", /^values\[i\]$/);
  await expect("#pane-passes .deleted", /array-index-out-of-bounds/);
});

test("a function from the list outlasts the pointer, and an exact name comes first", async () => {
  await open("long", "source,mir");
  await press("/");
  await page.keyboard.type("step37");
  await press("Enter");
  await point("source", "x + 38;", "+");
  await expect("#pane-source .lit", /^x \+ 38$/);
  await expect("#functions .current .name", /^step37$/);
});

test("text can be selected, without the marks beside it", async () => {
  await open("small", "source,mir&function=total");
  // Rows are drawn anew at any time, so none can be held from one call to the next.
  const { x, y } = await page.$eval("#pane-source", (pane) =>
    pane.querySelectorAll(".row")[1].getBoundingClientRect().toJSON(),
  );
  await page.mouse.move(x + 90, y + 10);
  await expect("#pane-source .lit", /mut sum/);
  await page.mouse.down();
  await expect("#status", /Held/);
  await page.mouse.move(x + 150, y + 50, { steps: 6 });
  await page.mouse.up();
  await page.evaluate(() => new Promise(requestAnimationFrame));
  assert.match(await page.evaluate(() => String(getSelection())), /sum: i64 = 0;\s+for .*\{\s+su/);
});
