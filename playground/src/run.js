// Runs the program, its tests, or a trace of it, with the settings of the first build.

import { byId, counted } from "#explorer/dom.js";
import { setTrace, showEvent } from "#explorer/trace.js";
import { setOpen } from "#explorer/workspace.js";
import { Compiler } from "./compiler.js";
import { markStop } from "./editor.js";
import { showConsole, showHalf } from "./layout.js";
import { settled } from "./live.js";
import { clearOutput, offerFiles, write } from "./output.js";
import { changed, project, projectListeners, textOf } from "./project.js";

/** @import { Compilation, Output, Report } from "./protocol.js" */
/** @typedef {[text: string, kind: "" | "yes" | "no"]} Verdict */

const [input, words] = ["input", "arguments"].map((id) => /** @type {HTMLInputElement} */ (byId(id)));

/** That of the run under way. @type {Compiler | null} */
let running = null;
/** Counts the changes of the text, since a stop's place holds only for the text that ran. */
let edits = 0;

/**
 * Splits a line as a shell does, with quotes and backslashes, and no expansion.
 * @param {string} line
 */
function argumentsOf(line) {
  const found = line.match(/(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|\S)+/g) ?? [];
  return found.map((word) =>
    word.replace(
      /"((?:[^"\\]|\\.)*)"|'([^']*)'|\\(.)/g,
      (_, double, single, escaped) => double?.replace(/\\(["\\])/g, "$1") ?? single ?? escaped,
    ),
  );
}

/** @param {Verdict} verdict */
function conclude([text, kind]) {
  Object.assign(byId("verdict"), { textContent: text, className: kind });
}

/**
 * Shows what kept a program from running or from ending.
 * @param {Report} failure
 * @returns {Verdict}
 */
function failed({ text, details }) {
  if (!text) return ["You stopped it", ""];
  write([{ text, isError: true }]);
  return [details ? "It does not compile" : "It failed", "no"];
}

/**
 * Does one job in a worker of its own, in place of any other.
 * @param {(compiler: Compiler, compilation: Compilation, mark: (stop: Report) => void) => Promise<Verdict>} job
 */
async function perform(job) {
  stop();
  const [compiler, known] = [new Compiler(write), edits];
  running = compiler;
  clearOutput();
  markStop(null);
  showConsole("output");
  conclude(["Running…", ""]);
  byId("stop").hidden = false;
  const compilation = structuredClone({ files: project.files, settings: project.builds[0] });
  const verdict = await job(compiler, compilation, ({ details }) => edits === known && markStop(details));
  compiler.stop();
  if (running !== compiler) return;
  running = null;
  conclude(verdict);
  if (document.activeElement === byId("stop")) byId("run").focus();
  byId("stop").hidden = true;
}

export function stop() {
  running?.stop();
}

/** @param {string} text */
async function stepThrough(text) {
  const known = edits;
  await settled();
  if (edits !== known) return;
  const lines = text.trimEnd().split("\n");
  setTrace(lines.map((line) => JSON.parse(line)));
  showHalf("stages");
  await setOpen("trace", true);
  showEvent(0, null);
  document.getElementById("pane-trace")?.focus();
}

/** @param {boolean} traces */
export function run(traces) {
  return perform(async (compiler, compilation, mark) => {
    const [started, known] = [performance.now(), edits];
    const fields = { ...compilation, input: project.input, arguments: argumentsOf(project.arguments), traces };
    const reply = await compiler.ask("run", fields);
    if (reply.failure) return failed(reply.failure);
    const { status, stop, trace, written } = reply.result;
    const time = `${Math.round(performance.now() - started).toLocaleString("en")} ms`;
    offerFiles(written, reply.attachments);
    if (trace && edits === known) stepThrough(trace);
    if (!stop) return status ? [`Exit status ${status} · ${time}`, "no"] : [`Finished · ${time}`, "yes"];
    write([{ text: stop.text, isError: true }]);
    mark(stop);
    return [`Stopped · ${time}`, "no"];
  });
}

export function test() {
  return perform(async (compiler, compilation, mark) => {
    const { result: tests, failure } = await compiler.ask("tests", compilation);
    if (failure) return failed(failure);
    if (!tests.length)
      write([{ text: 'There is no test. Write one as: test "name" { assert(1 + 1 == 2); }\n', isError: false }]);
    let failures = 0;
    for (const [test, { name, file }] of tests.entries()) {
      /** As with the command, what a test writes shows only if it fails. @type {Output[]} */
      const written = [];
      compiler.takeOutput = (output) => {
        for (const part of output) written.push(part);
      };
      conclude([`Running ${JSON.stringify(name)}…`, ""]);
      const { result, failure } = await compiler.ask("run", { ...compilation, input: "", arguments: [], test });
      if (failure && !failure.text) return failed(failure);
      if (result?.status === 0) {
        write([{ text: `ok     ${name}\n`, isError: false }]);
        continue;
      }
      const cause = failure?.text ?? result?.stop?.text ?? `exited with status ${result?.status}\n`;
      write([
        { text: `FAILED ${name}, in ${file}\n`, isError: true },
        ...written,
        { text: `${cause}\n`, isError: true },
      ]);
      if (failures++ === 0 && result?.stop) mark(result.stop);
    }
    if (!tests.length) return [counted(0, "test"), ""];
    return [`${tests.length - failures} passed, ${failures} failed`, failures ? "no" : "yes"];
  });
}

for (const field of [input, words]) {
  field.addEventListener("input", () => {
    Object.assign(project, { input: textOf(input.value), arguments: textOf(words.value) });
    changed("input");
  });
}

projectListeners.add((change) => {
  if (["replaced", "text", "files"].includes(change)) edits++;
  byId("show-input").classList.toggle("chosen", project.input + project.arguments !== "");
  if (change !== "replaced") return;
  stop();
  running = null;
  [input.value, words.value, byId("stop").hidden] = [project.input, project.arguments, true];
  clearOutput();
  conclude(["", ""]);
});
