// A list that the reader can filter. Without script, the controls are hidden and the whole list shows.

import { type HtmlContent, html, type Markup } from "./html.js";

export interface Facet {
  /** Each item has its value in the attribute `data-KEY`, and so does a link that chooses that value. */
  key: string;
  name: string;
  options: Array<{ value: string | number; text: string }>;
}

/** `heading` stands over the items. A facet with one option is left out. */
export function filteredList(facets: Facet[], heading: Markup, items: Markup[]): Markup {
  const select = ({ key, name, options }: Facet): HtmlContent =>
    options.length > 1 &&
    html`<label>${name}<select name="${key}"><option value="">All</option>${options.map(
      ({ value, text }) => html`<option value="${value}">${text}</option>`,
    )}</select></label>`;
  return html`<search id="filters" hidden>${facets.map(select)}
<label>Text<input type="search" placeholder="Question, answer or transcript"></label>
<p class="note" role="status"></p></search>
${heading}<div id="items">${items}</div>
<button id="more" type="button" hidden>Show more</button>`;
}

/** It is the same on every page, and only hides and shows what is there. */
export const FILTER_SCRIPT = String.raw`
const STEP = 50;
const [filters, list, more] = ["filters", "items", "more"].map((id) => document.getElementById(id));
if (filters) {
  const selects = [...filters.querySelectorAll("select")];
  const search = filters.querySelector("input");
  const items = [...list.children];
  const plain = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();
  const count = (number) => number.toLocaleString("en-US");
  const texts = [];
  let room = STEP;
  const show = (most) => {
    room = most;
    const text = plain(search.value);
    const matches = items.filter((item, index) =>
      selects.every(({ name, value }) => !value || item.dataset[name] === value) &&
      (!text || (texts[index] ??= plain(item.textContent)).includes(text)));
    const shown = new Set(matches.slice(0, room));
    for (const item of items) item.hidden = !shown.has(item);
    more.hidden = matches.length <= room;
    filters.querySelector("[role=status]").textContent =
      count(matches.length) + " of " + count(items.length) + " listed" +
      (more.hidden ? "" : ", showing the first " + count(room));
    return matches;
  };
  filters.addEventListener("input", () => show(STEP));
  more.addEventListener("click", () => {
    const first = room;
    const next = show(room * 2)[first];
    (next.querySelector("summary") ?? Object.assign(next, { tabIndex: -1 })).focus();
  });
  document.addEventListener("click", ({ target }) => {
    const link = target.closest('a[href="#runs"]');
    if (!link) return;
    for (const select of selects) select.value = link.dataset[select.name] ?? "";
    search.value = "";
    show(STEP);
  });
  // A browser may restore the controls' values after this script has run.
  addEventListener("pageshow", () => show(room));
  filters.hidden = false;
  show(STEP);
}
`;
