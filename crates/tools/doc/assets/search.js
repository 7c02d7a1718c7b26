// Searches the names and summaries of all declarations. It is no module, since a page opened as a file may load none.

/** @typedef {[name: string, kind: string, module: string, address: string, summary: string]} Row */

{
  const MOST_RESULTS = 100;
  const rows = /** @type {Row[]} */ (Reflect.get(globalThis, "searchIndex"));
  const input = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  const results = /** @type {HTMLElement} */ (document.getElementById("results"));
  const count = /** @type {HTMLElement} */ (document.getElementById("result-count"));
  const list = /** @type {HTMLElement} */ (document.getElementById("result-list"));

  /**
   * Lower is better, and `Infinity` is no match.
   * @param {Row} row
   * @param {string} word in lower case
   */
  const distance = ([name, , module, , summary], word) => {
    const whole = name.toLowerCase();
    const last = whole.slice(whole.lastIndexOf(":") + 1);
    const home = module.toLowerCase();
    if (last === word || whole === word) return 0;
    if (last.startsWith(word)) return 1;
    if (home.endsWith(`:${word}`)) return 2;
    if (whole.includes(word)) return 3;
    if (home.includes(word)) return 4;
    return summary.toLowerCase().includes(word) ? 5 : Infinity;
  };

  /** @param {string} query */
  const find = (query) => {
    const words = query.toLowerCase().match(/[^\s:.()]+/g) ?? [];
    return rows
      .map((row) => ({ row, score: words.reduce((sum, word) => sum + distance(row, word), 0) }))
      .filter(({ score }) => score < Infinity)
      .sort((a, b) => a.score - b.score)
      .map(({ row }) => row);
  };

  /**
   * @param {string} tag
   * @param {string} className
   * @param {(string | Node)[]} children
   */
  const element = (tag, className, ...children) => {
    const made = Object.assign(document.createElement(tag), { className });
    made.append(...children);
    return made;
  };

  /** @param {Row} row */
  const entry = ([name, kind, module, address, summary]) => {
    const parts = summary.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));
    const link = element(
      "a",
      "",
      element("span", "name", name),
      element("span", "place", module ? `${kind} in ${module}` : kind),
      element("span", "summary", ...parts),
    );
    link.setAttribute("href", address);
    return element("li", "", link);
  };

  const show = () => {
    results.hidden = input.value.trim() === "";
    const found = results.hidden ? [] : find(input.value);
    const shown = found.length > MOST_RESULTS ? `The best ${MOST_RESULTS} of ` : "";
    count.textContent = `${shown}${found.length || "No"} ${found.length === 1 ? "result" : "results"}`;
    list.replaceChildren(...found.slice(0, MOST_RESULTS).map(entry));
  };

  const close = () => {
    input.value = "";
    input.blur();
    show();
  };

  /** @param {number} step */
  const moveFocus = (step) => {
    const stops = [input, ...list.querySelectorAll("a")];
    stops[stops.indexOf(/** @type {HTMLInputElement} */ (document.activeElement)) + step]?.focus();
  };

  input.hidden = false;
  if (matchMedia("(min-width: 50rem)").matches) input.placeholder = "Search, or press /";
  input.addEventListener("input", () => {
    show();
    scrollTo(0, 0);
  });
  // A link may lead to this very page, which must be visible before the browser scrolls it.
  document.addEventListener("click", (event) => {
    const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
    if (!opensElsewhere && event.target instanceof Element && event.target.closest("a")) results.hidden = true;
  });
  input.addEventListener("focus", show);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (event.key === "/" && event.target !== input) input.focus();
    else if (results.hidden) return;
    else if (event.key === "Escape") close();
    else if (event.key === "ArrowDown") moveFocus(1);
    else if (event.key === "ArrowUp") moveFocus(-1);
    else if (event.key === "Enter" && event.target === input) list.querySelector("a")?.click();
    else return;
    event.preventDefault();
  });
  input.value = new URLSearchParams(location.search).get("search") ?? "";
  show();
}
