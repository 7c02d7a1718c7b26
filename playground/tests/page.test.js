// The page, from typing to downloading, in each browser.

import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import axe from "axe-core";
import { examples } from "../examples.js";
import { BROWSERS, cerune, DIST, fragmentOf, RUNS_EVERYTHING, sampler, scratch } from "./support.js";
import { DESKTOP, PHONE, Tab } from "./tab.js";

/** @typedef {(tab: Tab, test: (name: string, steps: () => Promise<void>) => void) => void} Tests */

const TOTAL = `fn total(values: [i64]) -> i64 {
    mut sum: i64 = 0;
    for (i: in 0..values.len()) {
        if values[i] > 1 {
            sum += values[i];
        }
    }
    return sum;
}
mut all: [i64] = [];
for (n: in 1..=20) {
    all.push(n);
}
print(total(all));
`;
const TWO_FILES = [
  {
    name: "main.ceru",
    text: 'import "lib/é.ceru" as lib;\nimport "std:math" as math;\nprint(math::abs(lib::third([1, 2])));\n',
  },
  {
    name: "lib/é.ceru",
    text: "/// The one after the second 😀.\npub fn third(all: [i64]) -> i64 {\n    return all[2];\n}\n",
  },
];
const OPTIMIZED = { builds: [{ optimize: true }] };

/** @param {{ name: string, text: string }[]} files */
function folderWith(files) {
  const folder = scratch();
  for (const { name, text } of files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

test("the folder is at most 3 MB gzipped", { skip: !RUNS_EVERYTHING && "a draft is larger" }, () => {
  const size = readdirSync(DIST).reduce((sum, name) => sum + gzipSync(readFileSync(join(DIST, name))).length, 0);
  assert.ok(size <= 3_000_000, `${size} bytes`);
});

/** @type {Tests} */
function editing(tab, test) {
  test("an error shows as it is typed, and its fix mends it", async () => {
    await tab.open("count: = 1;\n");
    await tab.append("count += 1;");
    await tab.expect(".cm-lintRange-error", /count/);
    await tab.expect("#notice", /before the error/);
    await tab.expect("#problem .fix", /mut/);
    await tab.press("Control+.");
    await tab.expect(".cm-line", /^mut count: = 1;/);
    await tab.expect("#problem.error, #notice", /^$/);
    await tab.expect("#pane-mir .row", /add\.i64/);
  });

  test("completion, hover and definitions reach other files and the library", async () => {
    await tab.open("", { files: TWO_FILES });
    await tab.point(".cm-line .function", "third");
    await tab.expect(".cm-tooltip .documentation", /fn third\(all: \[i64\]\) -> i64.*after the second 😀/s);
    await tab.click(".cm-line .function", "third");
    await tab.press("Control+b");
    await tab.expect("#tabs [aria-current=true]", /^lib\/é\.ceru$/);
    await tab.click("#tabs button", "main");
    await tab.click(".cm-line .function", "abs");
    await tab.press("Control+b");
    await tab.expect("#tabs [aria-current=true]", /^std:math \(read only\)$/);
    await tab.expect(".cm-line", /pub fn abs/);
    await tab.click("#tabs button", "main");
    await tab.append("lib::th");
    await tab.expect(".cm-completionLabel", /^third$/);
    await tab.click(".cm-completionLabel");
    await tab.page.keyboard.type("(");
    await tab.expect(".cm-tooltip .lit", /^all: \[i64\]$/);
  });

  test("files can be added, formatted, renamed and deleted", async () => {
    await tab.open('import "two.ceru" as two;\nprint(two::TWO);\n');
    await tab.expect("#problem", /two\.ceru/);
    await tab.click("#add-file");
    await tab.page.keyboard.type("two.ceru\n");
    await tab.expect("#tabs [aria-current=true]", /^two\.ceru$/);
    await tab.append("pub  const TWO:i64=2;");
    await tab.click("#format");
    await tab.expect(".cm-line", /^pub const TWO: i64 = 2;$/);
    await tab.press("Control+Enter");
    await tab.expect("#stream", /^2\n$/);
    await tab.click("#tabs button", "…");
    await tab.press("Control+a");
    await tab.page.keyboard.type("three.ceru\n");
    await tab.expect("#tabs .has-errors", /^main\.ceru$/);
    await tab.click("#tabs button", "…");
    await tab.click("#file-delete");
    await tab.expect("#tabs", /^main\.ceru$/);
  });

  test("neither a reload, an example nor a link loses what was typed", async () => {
    await tab.open("", { title: "Mine" });
    await tab.append("print(12345);");
    await tab.visit("");
    await tab.expect(".cm-line", /^print\(12345\);/);
    await tab.click("#open-programs");
    await tab.click("#programs button", "Functions and loops");
    await tab.expect(".cm-line", /fn is_prime/);
    await tab.visit("#program=cut-short");
    await tab.expect("#toast", /cannot be read/);
    await tab.click("#open-programs");
    await tab.click("#programs .draft button", "Mine");
    await tab.expect(".cm-line", /^print\(12345\);/);
  });

  test("a link carries the program and the view, stays text, and runs nothing", async () => {
    const markup = '</script><img src=x onerror="document.title=1">';
    const text = `/// ${markup} [x](javascript:1)\nfn shout() -> void {\n    print(${JSON.stringify(markup)});\n}\nshout();\n`;
    const files = [{ name: "main.ceru", text }, { name: "<img src=x>.txt", text: "" }, { name: "../up" }, null];
    await tab.open("", {
      files,
      title: markup,
      input: markup,
      builds: [{ optimize: false, target: "aarch64-apple-darwin" }],
    });
    await tab.click("[data-stage=hir]");
    await tab.click("#pane-hir .string");
    await tab.click("#share");
    await tab.page.waitForSelector("#share-dialog[open]");
    const link = await tab.page.$eval("input#link", (field) => field.value);
    await tab.page.evaluate(() => [sessionStorage.clear(), localStorage.clear()]);
    await tab.visit(new URL(link).hash);
    await tab.expect(".pane h2", /^HIRMIR$/);
    await tab.expect("#editor .lit", /^"<\/script>/);
    await tab.expect("#tabs", /^main\.ceru<img src=x>\.txt$/);
    await tab.expect("#builds option:checked", /AArch64 macOS/);
    await tab.point(".cm-line .function", "shout");
    await tab.expect(".documentation", /<img src=x/);
    assert.equal(await tab.textOf("#stream, #verdict"), "");
    assert.equal(await tab.page.$("body img:not(.cm-widgetBuffer), body a"), null);
    await tab.click("#run");
    await tab.expect("#stream", /^<\/script><img/);
  });
}

/** @type {Tests} */
function running(tab, test) {
  test("a run has its input, arguments and files", async () => {
    const report = examples().find(({ title }) => title === "Report");
    await tab.open("", { ...report });
    await tab.click("#run");
    await tab.expect("#stream", /west.*210.*north.*165\.5/s);
    await tab.open(
      'import "std:env" as env;\nimport "std:file" as file;\nimport "std:io" as io;\nfn main() -> void {\n    print(env::args());\n    assert(file::write_bytes("copy.txt", io::read_all()) is Ok(_));\n}\n',
    );
    await tab.click("#show-input");
    await tab.page.type("#arguments", `one "t w o" '"'`);
    await tab.page.type("#input", "héllo");
    await tab.click("#run");
    await tab.expect("#stream", /^\["one", "t w o", "\\""\]\n$/);
    await tab.click(".written button", "Save copy.txt");
    assert.equal(String(await tab.downloaded("copy.txt")), "héllo");
  });

  test("files behave as they do under --file-root", async () => {
    const files = [
      { name: "main.ceru", text: readFileSync(join(import.meta.dirname, "files.ceru"), "utf8") },
      { name: "data/in.txt", text: "given\n" },
    ];
    await tab.open("", { files });
    await tab.click("#run");
    await tab.expect("#verdict", /Finished/);
    assert.equal(
      await tab.textOf("#stream"),
      String(cerune(folderWith(files), ["run", "main.ceru", "--file-root", "."])),
    );
  });

  test("a byte-order mark, CRLF and wide characters move no mark", async () => {
    await tab.open('\ufeffall: = ["é😀"];\r\n\tprint("😀" + all[all.len()]);');
    await tab.click("#run");
    await tab.expect("#editor .stopped", /^all\[all\.len\(\)\]$/);
    await tab.click("#pane-mir .check", "check_index");
    await tab.expect("#editor .lit", /^all\[all\.len\(\)\]$/);
  });

  test("a stop is shown in the file that has it", async () => {
    await tab.open("", { files: TWO_FILES });
    await tab.click("#run");
    await tab.expect("#editor .stopped", /^all\[2\]$/);
    await tab.expect(".stop-caption", /array-index-out-of-bounds: index 2, length 2/);
    await tab.expect("#stream", /in third, called at main\.ceru:3/);
  });

  test("an endless loop, endless output, recursion and a memory bomb leave the tab alive", async () => {
    await tab.open('print("started");\nwhile true {}\n');
    await tab.click("#run");
    await tab.expect("#stream", /^started\n$/);
    await tab.append("print(77);");
    await tab.expect(".cm-line", /print\(77\)/);
    await tab.click("#stop");
    await tab.expect("#verdict", /You stopped it/);
    const endings = {
      [`while true {\n    print("${"y".repeat(400)}");\n}\n`]: /yyy\n?cerune: .*may write 16 MiB/s,
      "fn down(n: i64) -> i64 {\n    return down(n + 1) + 1;\n}\nprint(down(0));\n": /stack-overflow/,
      'mut text: = "bomb";\nwhile true {\n    text = concat(text, text);\n}\n': /allocation-failed|out-of-memory/,
      "const DEEP: i64 = down(0);\nfn down(n: i64) -> i64 {\n    return down(n + 1) + 1;\n}\nprint(DEEP);\n": /stack/,
    };
    for (const [text, ending] of Object.entries(endings)) {
      await tab.open(text);
      await tab.click("#run");
      await tab.expect("#stream", ending);
      assert.ok((await tab.textOf("#stream")).length < 100_000);
    }
  });

  test("tests run, each apart", async () => {
    await tab.open(
      'test "good" {\n    print("quiet");\n}\ntest "bad" {\n    print("loud");\n    assert(1 + 1 == 3);\n}\n',
    );
    await tab.click("#test");
    await tab.expect("#verdict", /^1 passed, 1 failed$/);
    await tab.expect("#stream", /^ok +good\nFAILED bad, in main\.ceru\nloud\n.*left: 2/s);
    await tab.expect("#editor .stopped", /1 \+ 1 == 3/);
  });

  test("a download has the bytes of the command's", async () => {
    const folder = folderWith(TWO_FILES);
    for (const optimize of [false, true]) {
      await tab.open("", { files: TWO_FILES, builds: [{ optimize }] });
      await tab.click("#open-downloads");
      const targets = await tab.page.$$eval("#downloads button[name]", (all) => all.map(({ name }) => name));
      await tab.press("Escape");
      assert.equal(targets.length, 6);
      for (const target of targets.filter((_, at) => RUNS_EVERYTHING || at % 2 === Number(optimize))) {
        await tab.click("#open-downloads");
        await tab.click(`#downloads [name=${target}]`);
        const name = `main${target.includes("windows") ? ".exe" : target.includes("wasm") ? ".wasm" : ""}`;
        cerune(folder, ["build-exe", "main.ceru", "--target", target, ...(optimize ? ["-O"] : []), "-o", name]);
        assert.ok(readFileSync(join(folder, name)).equals(await tab.downloaded(name)), `${target} ${optimize}`);
      }
    }
  });

  test("each program of the menu runs", async () => {
    for (const { title, ...example } of examples().filter(sampler(10, "menu"))) {
      await tab.open("", example);
      await tab.click("#run");
      await tab.expect("#verdict", example.files[0].text.includes("//! stop") ? /^Stopped/ : /^Finished/);
    }
  });
}

/** @type {Tests} */
function exploring(tab, test) {
  test("the cursor lights up every stage", async () => {
    await tab.open(TOTAL, { ...OPTIMIZED, view: "source" });
    const expected = {
      tokens: /\+=/,
      ast: /assign/,
      uir: /update/,
      hir: /add\.i64/,
      mir: /add\.i64/,
      graph: /add\.i64/,
      pir: /checked add/,
      ssa: /add/,
      ssa_lowered_mir: /add/,
      lir: /add/,
      assembly: /add/,
      bytecode: /add/,
      c: /add/,
      llvm: /add/,
      qbe: /add/,
      wat: /add/,
    };
    await tab.click(".cm-line:nth-child(5)");
    await tab.press("Home", "Shift+End");
    for (const [stage, text] of Object.entries(expected)) {
      await tab.click(`[data-stage=${stage}]`);
      await tab.expect(`#pane-${stage} :is(.within, .exact, .lit)`, text);
      await tab.click(`[data-stage=${stage}]`);
    }
  });

  test("two settings stand side by side, and follow an edit", async () => {
    await tab.open(TOTAL, { ...OPTIMIZED, view: "assembly" });
    await tab.click("#compare");
    await tab.page.select('[aria-label="Target B"]', "aarch64-unknown-linux-gnu");
    await tab.append("print(total(all) + 4321");
    await tab.press(
      "End",
      ";",
      "ArrowLeft",
      "ArrowLeft",
      "ArrowLeft",
      "ArrowLeft",
      "ArrowLeft",
      "ArrowLeft",
      "ArrowLeft",
      "ArrowLeft",
    );
    await tab.expect("#pane-assembly :is(.within, .exact)", /\$4321/);
    await tab.expect("#pane-assembly-b :is(.within, .exact)", /#4321/);
  });

  test("a mark leads to its pass, and without that pass the check stays", async () => {
    await tab.open(TOTAL, OPTIMIZED);
    await tab.click(".cm-line .chip.removed", "bounds");
    await tab.expect("#pane-passes .deleted.exact", /array-index-out-of-bounds/);
    await tab.click("#builds button", "Passes");
    await tab.page.focus("#passes-field");
    await tab.press("Control+a");
    await tab.page.keyboard.type("fold");
    await tab.press("Escape");
    await tab.expect("#pane-passes .steps", /^ssafold$/);
    await tab.expect(".cm-line .chip.kept-check", /bounds/);
  });

  test("a run can be stepped through, forward and back", async () => {
    await tab.open(
      `${TOTAL.split("mut all")[0]}fn main() -> void {\n    all: [i64] = [1, 2];\n    print(total(all));\n}\n`,
    );
    await tab.click("#step");
    await tab.expect("#pane-trace .exact", /call main/);
    await tab.press("ArrowDown");
    await tab.expect("#editor .lit", /^total\(all\)$/);
    await tab.press("ArrowRight");
    await tab.expect("#pane-trace .exact", /return total/);
    await tab.press("ArrowUp");
    await tab.expect("#pane-trace .exact", /if values\[i\] > 1 true/);
    await tab.expect("#pane-trace .calls", /^maintotal$/);
    await tab.expect("#pane-mir :is(.within, .exact)", /branch gt/);
    await tab.append(" ");
    await tab.expect(".pane h2", /^MIR$/);
  });
}

/** @type {Tests} */
function access(tab, test) {
  const focused = () => tab.page.evaluate(() => document.activeElement?.id || document.activeElement?.className || "");

  test("the keyboard alone reaches everything, and can leave the editor", async () => {
    await tab.open(TOTAL);
    await tab.page.focus("#open-programs");
    const reached = [];
    while (reached.length < 60 && reached.at(-1) !== "pane-mir") {
      if ((await focused()).includes("cm-content")) await tab.press("Escape");
      await tab.press("Tab");
      reached.push(await focused());
    }
    for (const id of [
      "run",
      "step",
      "test",
      "share",
      "open-downloads",
      "add-file",
      "show-input",
      "compare",
      "search",
      "pane-mir",
    ]) {
      assert.ok(reached.includes(id), `${id} is not among ${reached}`);
    }
    await tab.press("/");
    await tab.page.keyboard.type("total\n");
    for (let row = 0; row < 20 && !(await tab.textOf("#editor .lit.strong")); row++) await tab.press("j");
    await tab.expect("#editor .lit.strong", /0/);
  });

  test("in light and dark, wide and narrow, all text has AA contrast and nothing spills", async () => {
    await tab.open(`${TOTAL}print(all[99]); // Too far.\n`, { ...OPTIMIZED, view: "graph,passes,assembly" });
    await tab.click("#run");
    await tab.click(".cm-line .chip.removed", "bounds");
    await tab.expect("#verdict", /Stopped/);
    await tab.page.evaluate(axe.source);
    const audit = async () => {
      await tab.settle();
      const faults = await tab.page.evaluate(async () => {
        // A pane takes the keys for the list within it.
        const rules = { "scrollable-region-focusable": { enabled: false } };
        const { violations } = await /** @type {typeof axe} */ (Reflect.get(window, "axe")).run({
          runOnly: ["wcag2a", "wcag2aa"],
          rules,
        });
        return violations.flatMap(({ id, nodes }) =>
          nodes.map((node) => `${id}: ${node.html} ${node.any[0]?.message}`),
        );
      });
      assert.deepEqual(faults, []);
      assert.ok(await tab.page.evaluate(() => document.body.scrollWidth <= innerWidth));
    };
    await audit();
    await tab.click("#theme");
    await audit();
    await tab.page.setViewport(PHONE);
    await audit();
    await tab.click("#theme");
    await tab.click("#show-stages");
    await audit();
    assert.ok(
      await tab.page.$eval("#pane-passes .scroller", (list) => list.clientHeight > 100 && list.clientWidth > 340),
    );
    await tab.page.setViewport(DESKTOP);
  });

  test("it loads and runs once the server is gone", async () => {
    await tab.page.evaluate(() => navigator.serviceWorker.ready.then(Boolean));
    tab.server.close();
    await tab.visit(fragmentOf({ files: [{ name: "main.ceru", text: "print(6 * 7);" }] }));
    await tab.click("#run");
    await tab.expect("#stream", /^42\n$/);
  });
}

for (const browser of BROWSERS) {
  describe(browser, () => {
    const tab = new Tab(browser);
    const takes = sampler(browser === "firefox" ? 6 : 3, browser);
    for (const tests of [editing, running, exploring, access]) {
      tests(tab, (name, steps) => takes() && test(name, steps));
    }
  });
}
