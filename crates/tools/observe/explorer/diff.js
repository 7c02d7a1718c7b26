// Compares two versions of a function.

import { lastAtMost } from "#explorer/data.js";

/** @import { Body, Listing } from "#explorer/listing.js" */
/** @typedef {{ listing: Listing, row: number, change: "" | "added" | "deleted" }} DiffRow */

/** A line that is there many times is only matched with this many of its nearest twins. */
const NEAREST_TWINS = 16;

/**
 * Each pass numbers variables and blocks afresh, so a row is known by its origin and its text without those numbers.
 * @param {Body} body
 */
function keys({ listing, first, count }) {
  return listing.rows.slice(first, first + count).map((text, at) => {
    const shape = text.replace(/([%$](?:\w+\.)?|\bb)\d+\b/g, "$1").replace(/ ssa \{$/, " {");
    return `${listing.nodes[first + at]} ${listing.starts[first + at]} ${shape}`;
  });
}

/**
 * A longest common subsequence, by Hunt and Szymanski's method: for each position of `after`, its match or -1.
 * @param {string[]} before
 * @param {string[]} after
 */
function matches(before, after) {
  /** @type {Map<string, number[]>} */
  const places = new Map();
  before.forEach((key, at) => {
    if (!places.get(key)?.push(at)) places.set(key, [at]);
  });
  /** @typedef {{ from: number, to: number, previous: Link | undefined }} Link */
  /** The chain of each length that ends earliest in `before`. @type {Link[]} */
  const chains = [{ from: -1, to: -1, previous: undefined }];
  after.forEach((key, to) => {
    const twins = places.get(key) ?? [];
    const nearest = lastAtMost(twins.length, (at) => twins[at], (to * before.length) / after.length);
    for (const from of twins.slice(Math.max(0, nearest - NEAREST_TWINS), nearest + NEAREST_TWINS).reverse()) {
      const length = lastAtMost(chains.length, (at) => chains[at].from, from - 1);
      if (chains[length + 1]?.from !== from) chains[length + 1] = { from, to, previous: chains[length] };
    }
  });
  const matched = new Int32Array(after.length).fill(-1);
  for (let link = chains.at(-1); link?.previous; link = link.previous) matched[link.to] = link.from;
  return matched;
}

/**
 * The rows of `after`, with those that only `before` has among them.
 * @param {Body} before
 * @param {Body} after
 */
export function diff(before, after) {
  /** @type {DiffRow[]} */
  const rows = [];
  const matched = matches(keys(before), keys(after));
  let [from, to] = [0, 0];
  for (let next = 0; next <= after.count; next++) {
    const partner = next < after.count ? matched[next] : before.count;
    if (partner < 0) continue;
    for (; from < partner; from++) rows.push({ listing: before.listing, row: before.first + from, change: "deleted" });
    for (; to < next; to++) rows.push({ listing: after.listing, row: after.first + to, change: "added" });
    if (next < after.count) rows.push({ listing: after.listing, row: after.first + next, change: "" });
    [from, to] = [from + 1, to + 1];
  }
  return rows;
}
