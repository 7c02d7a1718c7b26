// A client of the language server. Each request is preceded by whatever has changed in the project's files.

import { Compiler } from "./compiler.js";
import { isSource, project } from "./project.js";

/** @import { Diagnostic } from "vscode-languageserver-types" */
/** @import { LanguageMessage } from "./protocol.js" */

const FOLDER = "file:///";
const server = new Compiler();

/** The text that the server has of each URI; null before it is started. @type {Map<string, string> | null} */
let opened = null;
let lastId = 0;
/** @type {Promise<unknown>} */
let turn = Promise.resolve();

/** By URI. @type {Map<string, Diagnostic[]>} */
export const published = new Map();

/** @param {string} name */
export function uriOf(name) {
  return FOLDER + name.split("/").map(encodeURIComponent).join("/");
}

/** @param {string} uri */
export function nameOf(uri) {
  return decodeURIComponent(uri.slice(FOLDER.length));
}

function news() {
  /** @type {Omit<LanguageMessage, "jsonrpc">[]} */
  const messages = [];
  if (!opened) {
    messages.push({ id: ++lastId, method: "initialize", params: { processId: null, rootUri: null, capabilities: {} } });
    messages.push({ method: "initialized", params: {} });
  }
  const known = opened ?? new Map();
  opened = new Map(project.files.filter(({ name }) => isSource(name)).map(({ name, text }) => [uriOf(name), text]));
  for (const uri of known.keys()) {
    if (!opened.has(uri)) messages.push({ method: "textDocument/didClose", params: { textDocument: { uri } } });
  }
  for (const [uri, text] of opened) {
    const textDocument = { uri, version: lastId };
    if (!known.has(uri)) {
      const params = { textDocument: { ...textDocument, languageId: "cerune", text } };
      messages.push({ method: "textDocument/didOpen", params });
    } else if (known.get(uri) !== text) {
      messages.push({ method: "textDocument/didChange", params: { textDocument, contentChanges: [{ text }] } });
    }
  }
  return messages;
}

/**
 * @param {string} method
 * @param {object} params
 */
async function exchange(method, params) {
  const outgoing = [...news(), { id: ++lastId, method, params }];
  const { result = [], failure } = await server.ask("language", {
    messages: outgoing.map((message) => ({ jsonrpc: "2.0", ...message })),
  });
  if (failure) {
    opened = null;
    published.clear();
  }
  for (const { method, params } of result) {
    if (method === "textDocument/publishDiagnostics") published.set(uriOf(nameOf(params.uri)), params.diagnostics);
  }
  return result.find(({ id, method }) => id === lastId && !method)?.result ?? null;
}

/**
 * Gives null if there is no answer. A request that is no longer `isWanted` when its turn comes is dropped, so fast
 * typing leaves no queue.
 * @param {string} method
 * @param {object} params
 * @param {() => boolean} isWanted
 * @returns {Promise<any>}
 */
export function request(method, params, isWanted) {
  turn = turn.then(() => (isWanted() ? exchange(method, params) : null));
  return turn;
}
