// Serves `dist` on this machine, and starts browsers that keep to it.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { delimiter, extname, join } from "node:path";
import { deflateSync } from "node:zlib";
import puppeteer from "puppeteer-core";

/** @import { AddressInfo } from "node:net" */

export const ROOT = join(import.meta.dirname, "../..");
export const DIST = join(ROOT, "playground/dist");
export const PATIENCE = Number(process.env.CERUNE_TEST_PATIENCE ?? 60_000);
export const RUNS_EVERYTHING = Boolean(process.env.CERUNE_TEST_ALL);
export const BROWSERS = (process.env.CERUNE_TEST_BROWSERS ?? "chromium,firefox").split(",");

/** @type {Record<string, string>} */
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".wasm": "application/wasm",
  ".svg": "image/svg+xml",
};

const CHROMIUM_FLAGS =
  "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --no-proxy-server";

/** Puppeteer turns off most of Firefox's own traffic. With these it also looks up no name. */
const FIREFOX_PREFERENCES = {
  "network.dns.disabled": true,
  "network.proxy.type": 0,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "browser.region.update.enabled": false,
  "dom.push.connection.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "app.normandy.enabled": false,
};

/** @param {string[]} names */
function tool(...names) {
  const paths = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = paths.find(existsSync);
  if (!found) throw new Error(`${names[0]} is missing; .ci/install installs it`);
  return found;
}

/**
 * Gives a test that passes one call in `stride`, unless everything is asked for. `CERUNE_TEST_SAMPLE` picks which.
 * @param {number} stride
 * @param {string} salt
 */
export function sampler(stride, salt) {
  let count = createHash("sha256").update(`${process.env.CERUNE_TEST_SAMPLE}${salt}`).digest().readUint16LE();
  return () => RUNS_EVERYTHING || count++ % stride === 0;
}

/** A folder that goes when the process ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "cerune-playground-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/**
 * Runs the command that the tests compare with.
 * @param {string} cwd
 * @param {string[]} words
 */
export function cerune(cwd, words) {
  return execFileSync(process.env.CERUNE ?? join(ROOT, "target/debug/cerune"), words, { cwd });
}

/** The folder is below the root, as on a static host. */
export async function serve() {
  const server = createServer(({ url = "" }, response) => {
    const name = /^\/cerune\/([\w.]*)$/.exec(url)?.[1];
    const path = join(DIST, name || "index.html");
    if (name === undefined || !existsSync(path)) return void response.writeHead(404).end();
    response.writeHead(200, { "content-type": TYPES[extname(path)] ?? "text/plain" }).end(readFileSync(path));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  return { address: `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}/cerune/`, close };
}

/**
 * @param {string} name
 * @param {string} [downloads] The folder for them.
 */
export function launch(name, downloads = scratch()) {
  const common = { userDataDir: scratch(), timeout: PATIENCE, protocolTimeout: 5 * PATIENCE };
  if (name === "firefox") {
    const extraPrefsFirefox = {
      ...FIREFOX_PREFERENCES,
      "browser.download.folderList": 2,
      "browser.download.dir": downloads,
      "browser.download.alwaysOpenPanel": false,
    };
    return puppeteer.launch({
      ...common,
      browser: "firefox",
      executablePath: tool("firefox-esr", "firefox"),
      extraPrefsFirefox,
    });
  }
  // It refuses to start as root otherwise.
  const args = [...CHROMIUM_FLAGS.split(" "), ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])];
  const downloadBehavior = /** @type {const} */ ({ policy: "allow", downloadPath: downloads });
  return puppeteer.launch({ ...common, executablePath: tool("chromium"), args, pipe: true, downloadBehavior });
}

/**
 * The fragment of a link, as `docs/playground.md` describes it.
 * @param {object} project
 */
export function fragmentOf(project) {
  return `#program=${deflateSync(JSON.stringify(project)).toString("base64url")}`;
}
