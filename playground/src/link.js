// A project as a link: its JSON, deflated, in the fragment, which no server is sent.

import { readProject } from "./project.js";

/** @import { Project } from "./project.js" */

const PREFIX = "#program=";
const MOST_BYTES = 2 << 20;

/** @param {Project} project */
export async function linkTo(project) {
  const json = new Blob([JSON.stringify(project)]);
  if (json.size > MOST_BYTES) throw new Error(`A link holds at most ${MOST_BYTES >> 20} MiB of text.`);
  const deflated = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(deflated), (byte) => String.fromCharCode(byte)).join(""));
  return new URL(PREFIX + base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""), location.href).href;
}

/** @param {string} fragment */
export function isLink(fragment) {
  return fragment.startsWith(PREFIX);
}

/**
 * Fails if the link is damaged or too large.
 * @param {string} fragment
 */
export async function readLink(fragment) {
  const binary = atob(fragment.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/"));
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, controller) {
      size += chunk.length;
      if (size > MOST_BYTES) throw new RangeError("the link is too large");
      controller.enqueue(chunk);
    },
  });
  const deflated = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))]).stream();
  return readProject(
    await new Response(deflated.pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit)).json(),
  );
}
