// The view as text, as in `source,passes&function=main&step=3&span=40-49`, so that a link can carry it.

import { model } from "#explorer/data.js";
import { findFunction, nameOfFunction, state } from "#explorer/state.js";
import { trace } from "#explorer/trace.js";

const STEP_FIELDS = ["step", "step2"];

/** @param {string[]} panes */
export function writeAddress(panes) {
  const { subject, steps, isHeld, pointed } = state;
  const { name, which } = nameOfFunction(subject);
  const fields = new URLSearchParams({ function: name });
  if (which > 0) fields.set("which", String(which));
  steps.forEach((step, side) => {
    if (step) fields.set(STEP_FIELDS[side], String(step));
  });
  if (trace.position) fields.set("event", String(trace.position + 1));
  if (isHeld && pointed.span) fields.set("span", `${pointed.span.start}-${pointed.span.end}`);
  return `${panes}&${fields}`;
}

/**
 * What the address asks for. Whatever it lacks or has wrong stays as it is.
 * @param {string} address
 */
export function readAddress(address) {
  const [panes, ...rest] = address.split("&");
  const fields = new URLSearchParams(rest.join("&"));
  const [, start, end] = /^(\d+)-(\d+)$/.exec(fields.get("span") ?? "") ?? [];
  const steps = model.builds.map((build, side) => {
    const step = Number(fields.get(STEP_FIELDS[side]));
    return step in build.steps ? step : 0;
  });
  const event = Number(fields.get("event")) - 1;
  return {
    panes: panes.split(","),
    subject: findFunction({ name: fields.get("function") ?? "", which: Number(fields.get("which")) }) ?? state.subject,
    steps,
    event: event in trace.steps ? event : null,
    span: start && Number(start) <= Number(end) ? { start: Number(start), end: Number(end) } : null,
  };
}
