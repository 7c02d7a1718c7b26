// Written by cerune: loads a WebAssembly module and calls its `export fn`s, in Node or a browser.

const MODULE = "";
/** @type {[name: string, params: string[], result: string][]} */
const FUNCTIONS = [];

const NOT_SUPPORTED = 52;

export class CeruneStop extends Error {
  /**
   * @param {string} code
   * @param {string} file
   * @param {number} line
   * @param {number} column
   * @param {string} detail
   */
  constructor(code, file = "", line = 0, column = 0, detail = "") {
    super(code + (file && ` at ${file}:${line}:${column}`) + (detail && `: ${detail}`));
    this.name = "CeruneStop";
    this.code = code;
    this.file = file;
    this.line = line;
    this.column = column;
  }
}

/** @returns {Promise<BufferSource>} */
async function read() {
  const url = new URL(encodeURIComponent(MODULE), import.meta.url);
  if (url.protocol === "file:") {
    const files = "node:fs/promises";
    return (await import(files)).readFile(url);
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`failed to fetch ${url}: ${response.status}`);
  return response.arrayBuffer();
}

/**
 * Refuses what is not of the type, where WebAssembly would quietly wrap or round it.
 * @param {unknown} value
 * @param {string} type
 * @returns {unknown}
 */
function argument(value, type) {
  const kind = type === "bool" ? "boolean" : type === "i64" || type === "u64" ? "bigint" : "number";
  const given = typeof value;
  if (given !== kind) throw new TypeError(`expected a ${kind} for ${type}, not a ${given}`);
  if (type[0] === "i" || type[0] === "u") {
    const whole = BigInt(/** @type {number | bigint} */ (value));
    const wrap = type[0] === "i" ? BigInt.asIntN : BigInt.asUintN;
    if (wrap(Number(type.slice(1)), whole) !== whole) throw new RangeError(`${value} does not fit ${type}`);
  }
  return value;
}

/**
 * @param {number | bigint | undefined} value
 * @param {string} type
 * @returns {number | bigint | boolean | undefined}
 */
function result(value, type) {
  if (type === "bool") return value !== 0;
  if (type === "u32") return Number(value) >>> 0;
  return type === "u64" ? BigInt.asUintN(64, BigInt(value ?? 0)) : value;
}

/** One running copy of the module. */
class Instance {
  /**
   * @param {WebAssembly.Module} module
   * @param {(line: string) => void} print
   * @param {WebAssembly.ModuleImports} env
   */
  constructor(module, print, env) {
    this.decoder = new TextDecoder();
    this.unfinishedLine = "";
    this.print = print;
    /** @type {WebAssembly.ModuleImports} */
    const wasi = {};
    for (const { name } of WebAssembly.Module.imports(module)) wasi[name] = () => NOT_SUPPORTED;
    wasi.fd_write = this.write.bind(this);
    wasi.proc_exit = (/** @type {number} */ status) => {
      throw new CeruneStop(`exit-${status}`);
    };
    this.exports = new WebAssembly.Instance(module, { wasi_snapshot_preview1: wasi, env }).exports;
  }

  /** @returns {ArrayBuffer} */
  get memory() {
    return /** @type {WebAssembly.Memory} */ (this.exports.memory).buffer;
  }

  /**
   * @param {number} handle
   * @param {number} pieces
   * @param {number} _count
   * @param {number} written
   * @returns {number}
   */
  write(handle, pieces, _count, written) {
    const view = new DataView(this.memory);
    const bytes = new Uint8Array(this.memory, view.getUint32(pieces, true), view.getUint32(pieces + 4, true));
    view.setUint32(written, bytes.length, true);
    if (handle === 1) {
      const lines = (this.unfinishedLine + this.decoder.decode(bytes, { stream: true })).split("\n");
      this.unfinishedLine = lines.pop() ?? "";
      for (const line of lines) this.print(line);
    } else {
      console.error(new TextDecoder().decode(bytes).replace(/\n$/, ""));
    }
    return 0;
  }

  /**
   * What a stop left at the start of memory. A module that keeps its memory to itself only traps.
   * @param {unknown} error
   * @returns {CeruneStop | undefined}
   */
  stop(error) {
    if (!this.exports.memory) return error instanceof WebAssembly.RuntimeError ? new CeruneStop("trap") : undefined;
    const word = (/** @type {number} */ index) => new DataView(this.memory).getUint32(8 * index, true);
    if (word(0) === 0) return undefined;
    const bytes = new Uint8Array(this.memory);
    const text = (/** @type {number} */ at, end = bytes.indexOf(0, at)) =>
      new TextDecoder().decode(bytes.subarray(at, end));
    return new CeruneStop(text(word(0)), text(word(1)), word(2), word(3), text(word(4), word(4) + word(5)));
  }
}

/**
 * @param {{ source?: BufferSource | WebAssembly.Module, print?: (line: string) => void, externs?: WebAssembly.ModuleImports }} [options]
 * @returns {Promise<Record<string, (...values: unknown[]) => unknown>>}
 */
export async function load({ source, print = console.log, externs = {} } = {}) {
  const module = source instanceof WebAssembly.Module ? source : await WebAssembly.compile(source ?? (await read()));
  let instance = new Instance(module, print, externs);
  const entries = FUNCTIONS.map(([name, params, resultType]) => [
    name,
    (/** @type {unknown[]} */ ...values) => {
      const checked = params.map((type, index) => argument(values[index], type));
      try {
        return result(/** @type {Function} */ (instance.exports[name])(...checked), resultType);
      } catch (error) {
        const stop = instance.stop(error) ?? (error instanceof RangeError ? new CeruneStop("stack-overflow") : error);
        // A stop leaves the heap half changed. No value outlives a call, so a fresh copy loses nothing.
        instance = new Instance(module, print, externs);
        throw stop;
      }
    },
  ]);
  return Object.fromEntries(entries);
}

export default load;
