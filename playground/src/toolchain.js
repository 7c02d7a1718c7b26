// An instance of the compiler's module. `crates/tools/playground/src/browser.rs` is the other side.

/** @import { RawReply } from "./protocol.js" */
/**
 * @typedef {object} Streams
 * @property {(bytes: Uint8Array, isError: boolean) => void} write
 * @property {() => void} flush
 */

const [REPLY, OUTPUT, ERRORS, ATTACHMENT] = [0, 1, 2, 3];

/** @param {number} milliseconds */
function wait(milliseconds) {
  // A page that is not isolated has no `SharedArrayBuffer`, but for that of a shared memory.
  const { buffer } = new WebAssembly.Memory({ initial: 1, maximum: 1, shared: true });
  Atomics.wait(new Int32Array(buffer), 0, 0, milliseconds);
}

/**
 * Gives the function that answers a request. Once that has thrown, it must not be called again.
 * @param {WebAssembly.Module} module
 * @param {Streams} streams
 * @returns {Promise<(request: string) => RawReply>}
 */
export async function instantiate(module, streams) {
  let [request, panic] = [new Uint8Array(), ""];
  /** @type {RawReply} */
  let reply;
  /** @type {(start: number, length: number) => Uint8Array<ArrayBuffer>} */
  const bytesAt = (start, length) => new Uint8Array(memory.buffer, start >>> 0, length >>> 0);
  const page = {
    /** @type {(start: number, length: number) => void} */
    receive_request: (start, length) => bytesAt(start, length).set(request),
    /** @type {(channel: number, start: number, length: number) => void} */
    receive(channel, start, length) {
      const bytes = bytesAt(start, length);
      if (channel === OUTPUT || channel === ERRORS) streams.write(bytes, channel === ERRORS);
      else if (channel === ATTACHMENT) reply.attachments.push(bytes.slice());
      else if (channel === REPLY) reply.json = new TextDecoder().decode(bytes);
      else panic = new TextDecoder().decode(bytes);
    },
    milliseconds: () => performance.timeOrigin + performance.now(),
    /** @param {number} milliseconds */
    wait(milliseconds) {
      streams.flush();
      wait(milliseconds);
    },
  };
  const { exports } = await WebAssembly.instantiate(module, { page });
  const { memory, handle } = /** @type {{ memory: WebAssembly.Memory, handle: (length: number) => void }} */ (exports);
  return (text) => {
    [request, reply] = [new TextEncoder().encode(text), { json: "", attachments: [] }];
    try {
      handle(request.length);
    } catch (trap) {
      throw panic ? new Error(panic) : trap;
    }
    return reply;
  };
}
