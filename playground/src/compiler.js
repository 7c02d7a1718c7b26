// The compiler in a worker. The editor, the panes and each run have one of their own, so none waits for another.

/** @import { Output, RawReply, Reply, Requests } from "./protocol.js" */

/** @param {string} name */
async function fetched(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name}: ${response.status} ${response.statusText}`);
  return response;
}

/** Both are fetched once, so a worker that starts later needs no network and is of the same version. */
const loaded = Promise.all([
  WebAssembly.compileStreaming(fetched("cerune.wasm")),
  fetched("worker.js").then(async (response) => URL.createObjectURL(await response.blob())),
]);

export class Compiler {
  /** @type {Worker | null} */
  worker = null;
  /** Each takes the reply to a request, in order. @type {((reply: Reply<any>) => void)[]} */
  waiting = [];

  /** @param {(output: Output[]) => void} [takeOutput] */
  constructor(takeOutput) {
    this.takeOutput = takeOutput;
  }

  /**
   * @template {keyof Requests} Kind
   * @param {Kind} kind
   * @param {Requests[Kind][0]} fields
   * @returns {Promise<Reply<Requests[Kind][1]>>}
   */
  ask(kind, fields) {
    const request = structuredClone({ kind, ...fields });
    return new Promise((resolve) => {
      this.waiting.push(resolve);
      loaded.then(
        ([module, script]) => this.waiting.includes(resolve) && this.start(script).postMessage({ module, request }),
        (cause) => this.stop(`the compiler could not be loaded: ${cause}`),
      );
    });
  }

  /** @param {string} script */
  start(script) {
    if (this.worker) return this.worker;
    const worker = new Worker(script);
    worker.onerror = ({ message }) => this.stop(`the compiler's worker failed: ${message}`);
    worker.onmessage = (/** @type {MessageEvent<RawReply | { output: Output[] }>} */ { data }) => {
      if (worker !== this.worker) return;
      if ("output" in data) this.takeOutput?.(data.output);
      else this.waiting.shift()?.({ ...JSON.parse(data.json), attachments: data.attachments });
    };
    this.worker = worker;
    return worker;
  }

  /** Ends the worker, whatever it is doing. Each open request fails with `reason`, and the next starts a new worker. */
  stop(reason = "") {
    this.worker?.terminate();
    this.worker = null;
    const failure = { text: reason && `cerune: ${reason}\n`, details: null };
    for (const resolve of this.waiting.splice(0)) resolve({ failure, hasCrashed: true });
  }
}
