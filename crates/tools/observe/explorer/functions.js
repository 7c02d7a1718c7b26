// The list of functions, and its search.

import { GROUP_TITLES, model } from "#explorer/data.js";
import { byId, counted, element } from "#explorer/dom.js";
import { foldRow } from "#explorer/pane.js";
import { Scroller } from "#explorer/scroller.js";
import { positionOf } from "#explorer/sources.js";
import { listeners, showFunction, state } from "#explorer/state.js";
import { focusPane } from "#explorer/workspace.js";

/** @import { Group } from "#explorer/data.js" */
/** @typedef {number | { group: Group, count: number }} Entry A function, or the heading of a group. */

const GROUPS = /** @type {const} */ (["user", "library", "runtime"]);
const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Set<Group>} */
const openGroups = new Set(["user"]);
/** @type {Entry[]} */
let entries = [];

/** @type {Set<string>} */
let repeatedNames = new Set();

const query = () => search.value.trim().toLowerCase();
const isOpen = (/** @type {Group} */ group) => query() !== "" || openGroups.has(group);

const scroller = new Scroller((position) => {
  const entry = entries[position];
  if (typeof entry !== "number") return foldRow(GROUP_TITLES[entry.group], String(entry.count), isOpen(entry.group));
  const [{ name, start }, size] = [model.functions[entry], model.builds[0].sizes?.[entry]];
  const from = name.toLowerCase().indexOf(query());
  const to = from + query().length;
  const label = element("span", "name", name.slice(0, from), element("mark", "", name.slice(from, to)), name.slice(to));
  const row = element("div", `row entry ${entry === state.subject ? "current" : ""}`, label);
  if (repeatedNames.has(name) && start >= 0) label.append(" ", element("small", "", positionOf(start)));
  row.title = name;
  if (size === undefined) return row;
  row.append(element("small", "", size ? `${size.toLocaleString("en")} B` : "–"));
  row.title = `${name}\n${size ? `${counted(size, "byte")} of machine code` : "No machine code of its own"}`;
  return row;
});

/** Whether the query is the function's whole name, or its last part. @param {number} number */
function isExact(number) {
  return `::${model.functions[number].name.toLowerCase()}`.endsWith(`::${query()}`);
}

function refresh() {
  const [wanted, numbers] = [query(), [...model.functions.keys()]];
  const found = numbers.filter((number) => model.functions[number].name.toLowerCase().includes(wanted));
  found.sort((one, other) => Number(isExact(other)) - Number(isExact(one)));
  entries = GROUPS.flatMap((group) => {
    const members = found.filter((number) => model.functions[number].group === group);
    return members.length ? [{ group, count: members.length }, ...(isOpen(group) ? members : [])] : [];
  });
  search.ariaInvalid = String(wanted !== "" && !found.length);
  byId("sidebar").style.setProperty("--rows", String(entries.length + 1));
  scroller.resize(entries.length);
}

/**
 * Shows the next or the last function of the list.
 * @param {number} direction
 */
export function moveFunction(direction) {
  const listed = entries.filter((entry) => typeof entry === "number");
  const next = listed[Math.max(0, Math.min(listed.length - 1, listed.indexOf(state.subject) + direction))];
  if (next !== undefined) showFunction(next);
}

export function focusSearch() {
  search.select();
  search.focus();
}

/** @param {KeyboardEvent} event */
function pressInSearch(event) {
  const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (direction) {
    moveFunction(direction);
  } else if (event.key === "Enter") {
    const exact = entries.find((entry) => typeof entry === "number" && isExact(entry));
    if (typeof exact === "number" && !isExact(state.subject)) showFunction(exact);
    else moveFunction(0);
    focusPane(0);
  } else if (event.key === "Escape") {
    search.value = "";
    refresh();
    focusPane(0);
  } else {
    return;
  }
  event.preventDefault();
}

export function openFunctionList() {
  scroller.element.id = "functions";
  byId("sidebar").append(scroller.element);
  search.addEventListener("input", refresh);
  search.addEventListener("keydown", pressInSearch);
  scroller.on("mousedown", (position, event) => {
    const entry = entries[position];
    if (typeof entry === "number") {
      // Where the list drops down, this closes it.
      event.preventDefault();
      showFunction(entry);
      return focusPane(0);
    }
    if (!openGroups.delete(entry.group)) openGroups.add(entry.group);
    refresh();
  });
  listeners.add((change) => {
    if (change === "program") {
      const names = model.functions.map(({ name }) => name).sort();
      repeatedNames = new Set(names.filter((name, at) => name === names[at + 1]));
      refresh();
    }
    const position = entries.indexOf(state.subject);
    if (position >= 0) scroller.reveal(position, position);
    scroller.draw();
  });
  refresh();
}
