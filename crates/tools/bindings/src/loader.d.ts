// Written by cerune from a program's `export fn`s.

export type Exports = object;

export interface Options {
  /** The module's bytes, or the module compiled. By default it is read from beside the loader. */
  source?: BufferSource | WebAssembly.Module;
  /** Takes each line that the module prints. The default is `console.log`. */
  print?: (line: string) => void;
  /** The functions that the module declares with `extern fn`. */
  externs?: WebAssembly.ModuleImports;
}

/** Thrown when Cerune code stops. The module can be called again afterwards. */
export class CeruneStop extends Error {
  /** Such as `"integer-overflow"`. */
  readonly code: string;
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

export function load(options?: Options): Promise<Exports>;
export default load;
