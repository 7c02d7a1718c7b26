// One compilation of the program. A bundle has one, and the playground may set two side by side.

import { model } from "#explorer/data.js";
import { Listing } from "#explorer/listing.js";

/** @import { Body, Chunk } from "#explorer/listing.js" */
/**
 * Where the stages come from. One that is not there is null.
 * @typedef {object} Loader
 * @property {(side: number, stage: string) => Promise<Chunk | null>} stage
 * @property {(side: number, step: number, subject: number) => Promise<Chunk | null>} step It holds at least that function.
 */

/** @type {Chunk} */
const NOTHING = ["", [], [], ""];
/** @type {WeakMap<Chunk, Listing>} */
const listings = new WeakMap();
/** @type {Loader} */
let loader;

/** @param {Loader} next */
export function setLoader(next) {
  loader = next;
}

/**
 * @param {Chunk | null} loaded
 * @param {boolean} hasParts
 */
function listingOf(loaded, hasParts) {
  const chunk = loaded ?? NOTHING;
  const listing = listings.get(chunk) ?? new Listing(chunk, hasParts);
  listings.set(chunk, listing);
  return listing;
}

/**
 * @param {Listing} listing
 * @param {number} subject
 * @returns {Body | null}
 */
function bodyIn(listing, subject) {
  const section = listing.sectionOf(subject);
  return section ? { listing, ...section } : null;
}

/**
 * A stage is unpacked when it is first shown.
 * @param {number} side A position in `model.builds`.
 * @param {string} stage
 */
export async function loadListing(side, stage) {
  return listingOf(await loader.stage(side, stage), stage === "hir");
}

/**
 * @param {number} side
 * @param {string} stage
 * @param {number} subject
 */
export async function loadBody(side, stage, subject) {
  return bodyIn(await loadListing(side, stage), subject);
}

/**
 * A function as it stands after `step`. A pass holds only what it changed, and before the first is the portable IR.
 * @param {number} side
 * @param {number} step
 * @param {number} subject
 */
export async function loadBodyAfter(side, step, subject) {
  const latest = changesOf(side, subject).findLast((changed) => changed <= step);
  if (latest === undefined) return loadBody(side, "pir", subject);
  return bodyIn(listingOf(await loader.step(side, latest, subject), false), subject);
}

/**
 * The steps that changed a function.
 * @param {number} side
 * @param {number} subject
 */
export function changesOf(side, subject) {
  return model.builds[side]?.changes[subject] ?? [];
}
