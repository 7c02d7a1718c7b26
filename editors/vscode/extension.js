const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const command = workspace.getConfiguration("cerune").get("path", "cerune");
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "cerune" }));
  client = new LanguageClient("cerune", "Cerune", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();
