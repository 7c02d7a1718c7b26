// The settings of one build or two, and the dialog for passes, options and limits.

import { button, byId, element } from "#explorer/dom.js";
import { SIDE_NAMES } from "#explorer/workspace.js";
import { changed, project, projectListeners } from "./project.js";
import { LIMITS } from "./protocol.js";

/** @import { Choices, Settings } from "./protocol.js" */

const dialog = /** @type {HTMLDialogElement} */ (byId("flags-dialog"));
const [passesField, definesField] = ["passes-field", "defines-field"].map(
  (id) => /** @type {HTMLTextAreaElement} */ (byId(id)),
);

/** @type {Choices} */
let choices = { version: "", targets: [], passes: [], standard: "" };

/** @param {string} target */
export function targetName(target) {
  const systems = { linux: "Linux", windows: "Windows", darwin: "macOS", none: "no system" };
  const system = Object.entries(systems).find(([word]) => target.includes(word))?.[1];
  return system ? `${target.startsWith("aarch64") ? "AArch64" : "x86-64"} ${system}` : target;
}

/**
 * What the command would take, but for the target.
 * @param {Settings} settings
 */
export function flagsOf(settings) {
  const { optimize, passes, defines = [] } = settings;
  const limits = LIMITS.filter((limit) => settings[limit] !== undefined).map(
    (limit) => `--${limit} ${settings[limit]}`,
  );
  const quoted = (/** @type {string} */ word) =>
    /^[\w,=.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
  const options = defines.map((pair) => `-D ${quoted(pair.join("="))}`);
  return [
    ...(optimize ? ["-O"] : []),
    ...(passes === undefined ? [] : [`--passes ${quoted(passes)}`]),
    ...options,
    ...limits,
  ];
}

/**
 * @param {string} label
 * @param {string[][]} options Each value, with its text.
 * @param {string} value
 * @param {(value: string) => void} choose
 */
function menu(label, options, value, choose) {
  const made = element("select", "", ...options.map(([value, text]) => new Option(text, value)));
  Object.assign(made, { ariaLabel: label, value });
  made.addEventListener("change", () => {
    choose(made.value);
    changed("settings");
  });
  return made;
}

/**
 * Takes a pass out of the list, or puts it in: where `-O` has it, unless the user has chosen another order.
 * @param {string[]} list
 * @param {string} name
 */
function toggled(list, name) {
  if (list.includes(name)) return list.filter((pass) => pass !== name);
  const standard = choices.standard.split(",");
  const isInOrder = standard.includes(name) && `${standard.filter((pass) => list.includes(pass))}` === `${list}`;
  return isInOrder ? standard.filter((pass) => pass === name || list.includes(pass)) : [...list, name];
}

/** @param {Settings} settings */
function askForFlags(settings) {
  const listed = () => passesField.value.split(/[\s,]+/).filter(Boolean);
  const usual = settings.optimize ? choices.standard : "";
  const toggles = choices.passes.map(({ name, summary }) =>
    button(name, summary, () => {
      passesField.value = toggled(listed(), name).join(", ");
      take();
    }),
  );
  const limits = LIMITS.map((limit) => {
    const field = Object.assign(element("input", ""), { type: "number", min: "0", value: `${settings[limit] ?? ""}` });
    field.addEventListener("input", () => {
      const value = field.valueAsNumber;
      settings[limit] = Number.isSafeInteger(value) && value >= 0 ? value : undefined;
    });
    return element("label", "", `--${limit}`, field);
  });
  const showPasses = () => {
    for (const toggle of toggles) toggle.ariaPressed = String(listed().includes(toggle.textContent));
    const unknown = listed().find((pass) => !choices.passes.some(({ name }) => name === pass));
    byId("passes-fault").textContent = unknown ? `There is no pass “${unknown}”.` : "";
    return !unknown;
  };
  const take = () => {
    if (showPasses()) settings.passes = listed().join(",") === usual ? undefined : listed().join(",");
    const pairs = definesField.value.split("\n").filter((line) => line.trim());
    settings.defines = pairs
      .map((line) => line.toWellFormed().split(/=(.*)/, 2))
      .map(([name, value = ""]) => [name.trim(), value]);
    changed("settings");
  };
  passesField.value = (settings.passes ?? usual).replaceAll(",", ", ");
  definesField.value = (settings.defines ?? []).map((pair) => pair.join("=")).join("\n");
  byId("pass-toggles").replaceChildren(...toggles);
  byId("limits").replaceChildren(...limits);
  showPasses();
  dialog.oninput = take;
  dialog.showModal();
}

/** Each brings the text of a build's controls up to date. @type {(() => void)[]} */
let labellers = [];

/**
 * @param {Settings} settings
 * @param {number} side
 */
function controls(settings, side) {
  const name = project.builds.length > 1 ? ` ${SIDE_NAMES[side]}` : "";
  const targets = [...new Set([...choices.targets, settings.target])].map((target) => [target, targetName(target)]);
  const target = menu(`Target${name}`, targets, settings.target, (value) => {
    settings.target = value;
  });
  const optimize = button("-O", "Optimize: the standard passes, and good registers", () => {
    Object.assign(settings, { optimize: !settings.optimize, passes: undefined });
    changed("settings");
  });
  const more = button("", "", () => askForFlags(settings));
  labellers.push(() => {
    const count = settings.passes?.split(",").filter(Boolean).length;
    const others = flagsOf({ ...settings, optimize: false });
    optimize.ariaPressed = String(settings.optimize);
    more.textContent = count === undefined ? "Passes…" : `${count} ${count === 1 ? "pass" : "passes"}…`;
    more.title = others.join(" ") || "Choose passes, build options and limits";
    more.classList.toggle("chosen", others.length > 0);
  });
  const tag = name ? [element("span", `side side${side}`, SIDE_NAMES[side])] : [];
  return element("div", `phase build ${side ? "other" : "middle"}`, ...tag, target, optimize, more);
}

function draw() {
  labellers = [];
  byId("builds").replaceChildren(...project.builds.map(controls));
  byId("compare").ariaPressed = String(project.builds.length > 1);
  for (const label of labellers) label();
}

/** @param {Choices} offered */
export function offerChoices(offered) {
  choices = offered;
  draw();
}

byId("compare").addEventListener("click", () => {
  const [first, second] = project.builds;
  project.builds = second
    ? [first]
    : [first, { ...structuredClone(first), optimize: !first.optimize, passes: undefined }];
  draw();
  changed("settings");
});

projectListeners.add((change) => {
  if (change === "replaced") draw();
  if (change === "settings") for (const label of labellers) label();
});
