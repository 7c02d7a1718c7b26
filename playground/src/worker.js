// A worker: it answers the requests of `compiler.js` in order, and sends a run's output as it comes.

import { instantiate } from "./toolchain.js";

/** @import { Output, RawReply } from "./protocol.js" */

/** So many writes may each have a message. Past that they are gathered, lest a flood starve the page. */
const [BURST, MESSAGES_PER_MILLISECOND] = [2000, 0.2];

class Streams {
  decoders = [false, true].map(() => new TextDecoder("utf-8", { ignoreBOM: true }));
  /** @type {Output[]} */
  pending = [];
  credit = BURST;
  creditedAt = performance.now();

  /**
   * @param {Uint8Array} bytes
   * @param {boolean} isError
   */
  write(bytes, isError) {
    const [text, last] = [this.decoders[Number(isError)].decode(bytes, { stream: true }), this.pending.at(-1)];
    if (last?.isError === isError) last.text += text;
    else this.pending.push({ text, isError });
    const now = performance.now();
    this.credit = Math.min(BURST, this.credit + (now - this.creditedAt) * MESSAGES_PER_MILLISECOND);
    this.creditedAt = now;
    if (this.credit < 1) return;
    this.credit--;
    this.flush();
  }

  flush() {
    if (this.pending.length) postMessage({ output: this.pending.splice(0) });
  }
}

/** @type {((request: string) => RawReply) | null} */
let lasting = null;

/** @param {unknown} fault */
function explain(fault) {
  // Chromium and Safari throw a `RangeError` where Firefox has an error of its own.
  if (/call stack|too much recursion/.test(String(fault))) {
    return "this program nests or recurses too deeply to be compiled on a browser's stack";
  }
  return `the compiler ran out of memory, or has a fault that we would like to hear of: ${fault}`;
}

/** @param {{ module: WebAssembly.Module, request: { kind: string } }} message */
async function answer({ module, request }) {
  const streams = new Streams();
  try {
    // A run keeps its memory for as long as its instance lives.
    const call = (request.kind !== "run" && lasting) || (await instantiate(module, streams));
    if (request.kind !== "run") lasting = call;
    const reply = call(JSON.stringify(request));
    streams.flush();
    postMessage(reply);
  } catch (fault) {
    lasting = null;
    streams.flush();
    const failure = { text: `cerune: ${explain(fault)}\n`, details: null };
    postMessage({ json: JSON.stringify({ failure, hasCrashed: true }), attachments: [] });
  }
}

let turn = Promise.resolve();
addEventListener("message", ({ data }) => {
  turn = turn.then(() => answer(data));
});
