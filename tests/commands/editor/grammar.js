// Colours lines with the grammar for VS Code, on the engine that VS Code uses.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

await oniguruma.loadWASM(readFileSync(createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm")));
const source = readFileSync(new URL("../../../editors/vscode/cerune.tmLanguage.json", import.meta.url), "utf8");
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => textmate.parseRawGrammar(source, "cerune.json"),
});
const grammar = await registry.loadGrammar("source.cerune");
assert(grammar);

/** Each line, and the innermost scope of the first token with each text. `source` is no colour. */
const LINES = {
  "if x is Some(n) && !(y is -1) {}": { is: "keyword.operator.word", Some: "support.constant" },
  "is: = 1;": { "is: ": "source" },
  "rows: while true { break rows; }": { rows: "entity.name.label", break: "keyword.control" },
  "fn Stack<T>::push(inout self) -> void {}": { push: "entity.name.function", self: "variable.language" },
  "f: fn(inout [u8]) -> void = g;": { inout: "storage.modifier" },
  "t.0.1 + 2.5.sqrt() + a[3..4]": { 1: "variable.other.member", 2.5: "constant.numeric", 4: "constant.numeric" },
  'f"{x:/>{wide(7)}.2} {y}" + 9': { "/>": "constant.other.format", 7: "constant.numeric", 9: "constant.numeric" },
  'f"{a.map(fn(n: i64) => E::V)} z"': { i64: "support.type", V: "entity.name.type", " z": "string.interpolated" },
  'f"{P { x: 1 }:8}"': { 1: "constant.numeric", 8: "constant.other.format" },
};

for (const [line, scopes] of Object.entries(LINES)) {
  test(line, () => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, textmate.INITIAL);
    for (const [text, scope] of Object.entries(scopes)) {
      const token = tokens.find(({ startIndex, endIndex }) => line.slice(startIndex, endIndex) === text);
      assert.equal(token?.scopes.at(-1), `${scope}.cerune`, text);
    }
    assert.equal(ruleStack.depth, 1, "the line leaves something open");
  });
}
