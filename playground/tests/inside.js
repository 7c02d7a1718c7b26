// Runs in the page, for `cases.test.js`: holds the playground's compiler to one case, and the explorer to its stages.

import { changesOf, loadBody, loadBodyAfter, setLoader } from "#explorer/build.js";
import { isSame, model, setModel } from "#explorer/data.js";
import { diff } from "#explorer/diff.js";
import { controlFlow } from "#explorer/flow.js";
import { positionOf, readSources } from "#explorer/sources.js";
import { Compiler } from "../src/compiler.js";

/** @import { Body } from "#explorer/listing.js" */
/** @import { Note } from "#explorer/notes.js" */
/** @import { Compilation } from "../src/protocol.js" */

let [output, errors] = ["", ""];
const compiler = new Compiler((parts) => {
  for (const { text, isError } of parts) {
    if (isError) errors += text;
    else output += text;
  }
});

/** @param {Compilation & { input: string, arguments: string[] }} fields */
async function run(fields) {
  [output, errors] = ["", ""];
  const { result, failure } = await compiler.ask("run", fields);
  return { result, failure, output, errors };
}

/**
 * The graph as the text of the IR has it, which the explorer does not read.
 * @param {Body} body
 */
function graphInText({ listing, first, count }) {
  const text = listing.rows.slice(first + 1, first + count - 1).join("\n");
  return text
    .split(/^(?=bb?\d+:)/m)
    .filter((block) => /^b/.test(block))
    .map((block) => {
      const last = (block.trimEnd().split("\n").at(-1) ?? "").replace(/"(?:[^"\\]|\\.)*"/g, "");
      const exit = /^ +(?:i\d+ +)?(jump|branch|switch) /.exec(last)?.[1];
      const targets = exit ? (last.match(/(?<=[ [])bb?\d+(?=[,\] ]|$)/g) ?? []) : [];
      const edges =
        exit === "branch"
          ? [`then ${targets.at(-2)}`, `else ${targets.at(-1)}`]
          : [...new Set(targets)].map((to) => `jump ${to}`);
      return `${block.slice(0, block.indexOf(":"))} of ${block.trimEnd().split("\n").length - 1}: ${edges.sort()}`;
    });
}

/** @param {Body} body */
function graphDrawn(body) {
  const { blocks, edges } = controlFlow(body);
  const leaving = Map.groupBy(edges, ({ from }) => from);
  return blocks.map(({ label, rows }, from) => {
    const own = (leaving.get(from) ?? []).map(({ kind, to }) => `${kind} ${blocks[to].label.split(" ")[0]}`);
    return `${label.split(" ")[0]} of ${rows.length}: ${own.sort()}`;
  });
}

/** @param {Note} note */
function patternOf({ kind }) {
  const copy = { share: /^ +retain\b/, unshare: /\bunshare\b/, copy: /^ +move_bytes\b/ }[kind];
  return copy ?? new RegExp(`(?:else|stop) ${kind}$${kind === "integer-overflow" ? "|= checked " : ""}`);
}

/**
 * The diff that a mark opens must delete it, and keep none like it.
 * @param {Note} note
 */
async function faultOfMark(note) {
  const load = (/** @type {number} */ step) => loadBodyAfter(0, step, note.removedFrom ?? -1);
  const [before, after] = [await load(note.removedBy - 1), await load(note.removedBy)];
  const own = (before && after ? diff(before, after) : []).filter(
    ({ listing, row }) =>
      isSame(listing.span(row), note) && listing.inlined[row] < 0 && patternOf(note).test(listing.rows[row]),
  );
  if (own.length && own.every(({ change }) => change === "deleted")) return [];
  return [
    `${note.kind} at ${positionOf(note.start)} is ${own.length ? "still" : "not"} in the diff of step ${note.removedBy}`,
  ];
}

/** @param {Compilation} compilation */
async function explore({ files, settings }) {
  const { result, failure } = await compiler.ask("observe", {
    files,
    builds: [settings],
    stages: ["mir", "pir", "assembly"],
  });
  if (failure) return { faults: [failure.text], graphs: 0, marks: 0 };
  setModel(result.model);
  readSources();
  setLoader({
    stage: async (_, stage) => result.chunks[0][stage],
    step: async (build, step, subject) => (await compiler.ask("step", { build, step, subject })).result ?? null,
  });
  const faults = [];
  let graphs = 0;
  for (const [subject, { name, group }] of model.functions.entries()) {
    // The runtime is the same in every case, so of its passes the last will do.
    const steps = group === "user" ? changesOf(0, subject) : changesOf(0, subject).slice(-1);
    const loads = [
      loadBody(0, "mir", subject),
      loadBody(0, "pir", subject),
      ...steps.map((step) => loadBodyAfter(0, step, subject)),
    ];
    for (const body of (await Promise.all(loads)).filter((body) => body !== null)) {
      const [drawn, written] = [graphDrawn(body), graphInText(body)].map((blocks) => blocks.join("\n"));
      if (!drawn || drawn !== written) faults.push(`the graph of ${name} is\n${drawn}\nand its text has\n${written}`);
      graphs++;
    }
  }
  const removed = model.builds[0].notes.filter(({ removedBy }) => removedBy > 0);
  for (const note of removed) faults.push(...(await faultOfMark(note)));
  return { faults, graphs, marks: removed.length };
}

export const inside = { run, explore };
Object.assign(globalThis, { inside });
