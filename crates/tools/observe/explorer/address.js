// Keeps the view in the address, as in `#source,passes&function=main&step=3&span=40-49`, so that a link carries it.

import { model } from "#explorer/data.js";
import { state } from "#explorer/state.js";

/** @param {string[]} panes */
export function writeAddress(panes) {
  const { subject, step, isHeld, pointed } = state;
  const fields = new URLSearchParams({ function: model.functions[subject]?.name ?? "" });
  const twins = namesakes(fields.get("function"));
  if (twins.length > 1) fields.set("which", String(twins.indexOf(subject)));
  if (step) fields.set("step", String(step));
  if (isHeld && pointed.span) fields.set("span", `${pointed.span.start}-${pointed.span.end}`);
  const address = `#${panes}&${fields}`;
  if (address !== location.hash) history.replaceState(null, "", address);
}

/** What the address asks for. Whatever it lacks or has wrong stays as it is. */
export function readAddress() {
  const [panes, ...rest] = location.hash.slice(1).split("&");
  const fields = new URLSearchParams(rest.join("&"));
  const [, start, end] = /^(\d+)-(\d+)$/.exec(fields.get("span") ?? "") ?? [];
  const step = Number(fields.get("step"));
  return {
    panes: panes.split(","),
    subject: namesakes(fields.get("function"))[Number(fields.get("which"))] ?? state.subject,
    step: step in model.steps ? step : 0,
    span: start ? { start: Number(start), end: Number(end) } : null,
  };
}

/** @param {string | null} name */
function namesakes(name) {
  return [...model.functions.keys()].filter((number) => model.functions[number].name === name);
}
