// A tab with the playground in it, used as a person does: with a real mouse and keyboard.

import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fragmentOf, launch, PATIENCE, scratch, serve } from "./support.js";

/** @import { KeyInput, Page } from "puppeteer-core" */

export const DESKTOP = { width: 1440, height: 860 };
export const PHONE = { width: 375, height: 700 };

export class Tab {
  /** The hooks of the suite set these. */
  page = /** @type {Page} */ ({});
  server = { address: "", close() {} };
  downloads = scratch();

  /**
   * Lasts for the current suite. Any error of the page, or request to another place, fails the test.
   * @param {string} browser
   */
  constructor(browser) {
    /** @type {string[]} */
    const faults = [];
    before(async () => {
      this.server = await serve();
      this.page = await (await launch(browser, this.downloads)).newPage();
      this.page.setDefaultTimeout(PATIENCE);
      this.page.on("pageerror", (error) => faults.push(String(error)));
      this.page.on("request", (request) => {
        if (!/^(?:blob:|data:|about:|http:\/\/127\.0\.0\.1:)/.test(request.url())) faults.push(request.url());
      });
      await this.page.setViewport(DESKTOP);
      await this.visit("");
    });
    afterEach(() => assert.deepEqual(faults.splice(0), []));
    after(() => this.page.browser().close().finally(this.server.close));
  }

  /** Loads the page anew. @param {string} fragment */
  async visit(fragment) {
    await this.page.goto(`${this.server.address}icon.svg`);
    await this.page.goto(this.server.address + fragment);
    await this.page.waitForSelector("body.ready");
  }

  /**
   * Follows a link, in the page as it is.
   * @param {string} text Of `main.ceru`.
   * @param {object} [more] Other fields of the project.
   */
  async open(text, more = {}) {
    const title = `Test ${Math.random()}`;
    const project = {
      title,
      files: [{ name: "main.ceru", text }],
      view: "mir",
      builds: [{ optimize: false }],
      ...more,
    };
    await this.page.evaluate((fragment) => location.assign(fragment), fragmentOf(project));
    await this.page.waitForFunction(
      (title) => document.getElementById("title")?.textContent === title,
      {},
      project.title,
    );
    await this.settle();
  }

  async settle() {
    await this.page.waitForSelector("#explorer[aria-busy=false]");
    await this.page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  }

  /** The text of the elements that match, joined. @param {string} selector */
  textOf(selector) {
    return this.page.$$eval(selector, (all) => all.map((one) => one.textContent).join(""));
  }

  /**
   * @param {string} selector
   * @param {RegExp} expected
   */
  async expect(selector, expected) {
    for (
      const deadline = Date.now() + PATIENCE;
      !expected.test(await this.textOf(selector)) && Date.now() < deadline;
    ) {
      await sleep(20);
    }
    assert.match(await this.textOf(selector), expected, `${selector}: ${await this.textOf(selector)}`);
  }

  /** @param {string[]} chords Such as `Control+Enter`. */
  async press(...chords) {
    for (const chord of chords) {
      const keys = /** @type {KeyInput[]} */ (chord.split("+"));
      for (const key of keys) await this.page.keyboard.down(key);
      for (const key of keys.reverse()) await this.page.keyboard.up(key);
    }
  }

  /**
   * Moves the mouse to the first of the elements that has this text.
   * @param {string} selector
   * @param {string} text
   */
  async point(selector, text) {
    const middle = (/** @type {string} */ selector, /** @type {string} */ text) => {
      const found = [...document.querySelectorAll(selector)].find((one) => one.textContent?.startsWith(text));
      found?.scrollIntoView({ block: "nearest", inline: "nearest" });
      const box = found?.getBoundingClientRect();
      return box?.width && [box.x + box.width / 2, box.y + box.height / 2];
    };
    const [x, y] = /** @type {number[]} */ (
      await (await this.page.waitForFunction(middle, {}, selector, text)).jsonValue()
    );
    await this.page.mouse.move(x, y);
  }

  /**
   * @param {string} selector
   * @param {string} [text]
   */
  async click(selector, text = "") {
    await this.point(selector, text);
    await this.page.mouse.down();
    await this.page.mouse.up();
  }

  /** Types at the end of the file. @param {string} text */
  async append(text) {
    await this.page.focus(".cm-content");
    await this.press("Control+End");
    await this.page.keyboard.type(text);
  }

  /** Waits for a download, and takes it away. @param {string} name */
  async downloaded(name) {
    const path = join(this.downloads, name);
    const isWhole = () => existsSync(path) && readFileSync(path).length > 0;
    for (const deadline = Date.now() + PATIENCE; !isWhole() && Date.now() < deadline; ) await sleep(50);
    const bytes = readFileSync(path);
    rmSync(path);
    return bytes;
  }
}
