// Uses the site of `cerune doc` as a person does. `mod.rs` makes it in the working folder, and names the browser.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const PATIENCE = 60_000;
const [executablePath, ...args] = process.argv.slice(2);
const browser = await puppeteer.launch({ executablePath, args, pipe: true, timeout: PATIENCE });
const page = await browser.newPage();
page.setDefaultTimeout(PATIENCE);

/** @type {string[]} */
const faults = [];
page.on("pageerror", (error) => faults.push(String(error)));
page.on("request", (request) => /^(file|data):/.test(request.url()) || faults.push(request.url()));

/** @param {string} name */
const open = (name) => page.goto(String(pathToFileURL(`cerune-out/doc/${name}`)));

/** @param {string} query */
async function search(query) {
  await page.keyboard.press("Escape");
  await page.keyboard.press("/");
  await page.keyboard.type(query);
  return page.$$eval("#results a", (links) => links.map((link) => link.getAttribute("href")));
}

try {
  await open("pkg-atlas.html");
  assert.equal(await page.title(), "pkg:atlas · atlas");
  assert.equal((await search("north"))[0], "pkg-atlas.html#fn.Place.north");
  await page.keyboard.press("Enter");
  await page.waitForSelector('[id="fn.Place.north"]:target', { visible: true });

  await open("index.html");
  assert.equal((await search("map::insert"))[0], "std-map.html#fn.insert");
  assert.deepEqual(await search("no_such_name"), []);
  assert.deepEqual(await search("<script>"), ["pkg-atlas.html#fn.origin"]);
  assert.equal(await page.$("#results img, #results script"), null);
  assert.deepEqual(await search("round circle"), ["pkg-shapes.html#type.Circle"]);
  await page.keyboard.press("ArrowDown");
  await Promise.all([page.waitForNavigation(), page.keyboard.press("Enter")]);
  assert.equal(await page.title(), "pkg:shapes · atlas");

  await page.setViewport({ width: 360, height: 700 });
  for (const name of ["index.html", "pkg-atlas.html", "std-process.html", "std-map.source.html"]) {
    await open(name);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
  }
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
