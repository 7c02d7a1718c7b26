// What the page and `crates/tools/playground` say to one another.

/**
 * @typedef {{ name: string, text: string }} File
 * @typedef {"string-heap-limit" | "array-heap-limit" | "call-depth-limit" | "const-step-limit"} Limit
 * @typedef {{ target: string, optimize: boolean, passes?: string, defines?: string[][] }} Flags
 * @typedef {Flags & Partial<Record<Limit, number>>} Settings
 * @typedef {{ files: File[], settings: Settings }} Compilation The entry is the first file.
 * @typedef {{ path: string, start: number, end: number, line: number, column: number }} Place `start` and `end` count bytes.
 * @typedef {{ message: string, label?: string, code?: string, location?: Place }} Details
 * @typedef {{ text: string, details: Details | null }} Report Errors or a stop.
 * @typedef {{ version: string, targets: string[], passes: { name: string, summary: string }[], standard: string }} Choices
 * @typedef {{ status: number, stop: Report | null, trace: string | null, written: string[] }} Ending
 * @typedef {import("#explorer/listing.js").Chunk} Chunk
 * @typedef {{ model: import("#explorer/data.js").Model, chunks: Record<string, Chunk>[] }} Stages
 * @typedef {{ jsonrpc: "2.0", id?: number, method?: string, params?: any, result?: any }} LanguageMessage
 */
/**
 * Each kind of request, with its fields and its result.
 * @typedef {object} Requests
 * @property {[{}, Choices]} describe
 * @property {[{ messages: LanguageMessage[] }, LanguageMessage[]]} language
 * @property {[{ files: File[], builds: Settings[], stages: string[] }, Stages]} observe
 * @property {[{ build: number, step: number, subject: number }, Chunk | null]} step
 * @property {[Compilation, { name: string, file: string }[]]} tests
 * @property {[Compilation & { input: string, arguments: string[], test?: number, traces?: boolean }, Ending]} run
 * @property {[Compilation, null]} executable
 */
/**
 * `hasCrashed` means that the instance is lost, with all that it knew.
 * @template Result
 * @typedef {{ result: Result, failure?: undefined, hasCrashed?: undefined, attachments: Uint8Array<ArrayBuffer>[] }
 *   | { result?: undefined, failure: Report, hasCrashed?: boolean }} Reply
 */
/**
 * @typedef {{ text: string, isError: boolean }} Output
 * @typedef {{ json: string, attachments: Uint8Array<ArrayBuffer>[] }} RawReply
 */

export const ENTRY = "main.ceru";

/** @type {Limit[]} */
export const LIMITS = ["call-depth-limit", "array-heap-limit", "string-heap-limit", "const-step-limit"];
