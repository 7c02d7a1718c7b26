// Gathers the programs of the menu from the tour and `examples/`, so that they are written and tested once.

import { readFileSync } from "node:fs";

/** @param {string} path */
const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");
/** @param {string} text */
const alone = (text) => [{ name: "main.ceru", text }];

const SALES = "region,item,amount\nnorth,tea,120\nsouth,tea,80\nnorth,rice,45.5\nwest,rice,210\nsouth,salt,12\n";

/** What each needs in order to show something. @type {Record<string, { arguments?: string, input?: string, data?: { name: string, text: string } }>} */
const EXAMPLES = {
  hello: {},
  derivative: { arguments: '"x * x * (x + 2)"' },
  word_frequency: {
    arguments: "5",
    input: "It was the best of times, it was the worst of times,\nit was the age of wisdom.\n",
  },
  json_format: { input: '{"name":"Cerune","stages":["HIR","MIR","PIR"],"safe":true}\n' },
  report: { arguments: "--by region --sum amount sales.csv", data: { name: "sales.csv", text: SALES } },
  ray_tracer: { arguments: "spheres.bmp 240" },
  adventure: { input: "north\nwest\ntake candle\ndown\ntake key\n" },
};

/** @param {string} markdown */
function asComment(markdown) {
  const words = markdown
    .replace(/\[([^[\]]*)\]\([\w.#-]*\)/g, "$1")
    .replace(/\s+/g, " ")
    .trim();
  return (words.match(/\S.{0,58}(?= |$)|\S+/g) ?? []).map((line) => `// ${line}\n`).join("");
}

/** Each program of the tour, below the prose that leads up to it. */
function tour() {
  const sections = read("../docs/tour.md").split(/^## /m).slice(1);
  return sections.flatMap((section) => {
    const [, heading, body] = /^(.*?)\n(.*)/s.exec(section) ?? [];
    return [...body.matchAll(/(.*?)^```cerune\n(.*?)^```$/gms)].map(([, prose, code], at) => {
      const text = [asComment(prose), code].filter(Boolean).join("\n");
      return { group: "The tour", title: at ? `${heading}, ${at + 1}` : heading, about: "", files: alone(text) };
    });
  });
}

export function examples() {
  const welcome = {
    title: "Welcome",
    about: "",
    files: alone(read("welcome.ceru")),
    view: "graph,assembly&function=longest_run",
  };
  const programs = Object.entries(EXAMPLES).map(([name, { data, ...given }]) => {
    const text = read(`../examples/${name}.ceru`);
    const title = name[0].toUpperCase() + name.slice(1).replace("_", " ");
    const about = /^\/\/ (.*?)(?:[.:]|, and)/.exec(text)?.[1].replaceAll("`", "") ?? "";
    return { title: title.replace("Json", "JSON"), about, files: [...alone(text), ...(data ? [data] : [])], ...given };
  });
  const others = [welcome, { title: "An empty program", about: "", files: alone("") }, ...programs];
  return [...others.map((example) => ({ group: "Examples", ...example })), ...tour()];
}
