/** In pixels. A table is marked with the least of these that holds its columns. The last is the page's own. */
export const TABLE_WIDTHS = [300, 420, 560, 720, 880, 1040, 1200];

/** A container query cannot take its width from a variable, so each has its own. */
const STACKED_TABLES = TABLE_WIDTHS.map(
  (width) => `@container (width < ${width}px) { .needs-${width} {
  &, & tbody { display: block; width: auto; }
  & thead { display: none; }
  & tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(104px, 1fr)); gap: 6px 10px; padding: 10px 0; }
  & td { min-width: 0; padding: 0; text-align: left; white-space: normal; }
  & td.prose, & td:has(svg) { grid-column: span 2; }
  & tr:has(.share) td:first-child { grid-column: 1 / -1; font-weight: bold; }
  & tr:has(.share) td:first-child::before { content: none; }
  & td:has(.share) { display: flex; flex-direction: column; }
  & td:has(.share)::before { flex: 1; }
  & td:empty { display: none; }
  & td::before { content: attr(data-name); display: block; color: var(--faint); font-size: 11.5px; line-height: 1.3; }
} }`,
).join("\n");

export const STYLE = `
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d8dee4; --note: #fff6dd;
  --link: #0064a5; --good: #00785a; --bad: #b84a00; --panel: #f5f7f9; }
@media screen and (prefers-color-scheme: dark) {
  :root { --paper: #14171c; --ink: #e3e7ec; --faint: #9aa4b0; --rule: #323943; --note: #332a12;
    --link: #6cbcf0; --good: #3ecfa3; --bad: #ff9552; --panel: #1b1f26; }
}
body { max-width: 1200px; margin: 0 auto; padding: 40px 20px 64px; background: var(--paper); color: var(--ink);
  font: 15px/1.5 Helvetica, Arial, sans-serif; overflow-wrap: anywhere; }
h1, h2 { font-family: Charter, Georgia, serif; font-weight: 600; line-height: 1.25; }
h1 { margin: 4px 0 8px; font-size: 26px; }
h2 { margin: 40px 0 12px; font-size: 19px; }
a { color: var(--link); }
code { font: 0.92em ui-monospace, Menlo, Consolas, monospace; }
.kind, .facts, .note, figcaption { margin: 0; color: var(--faint); font-size: 13.5px; }
.note { margin: 8px 0; }
.note, figcaption { max-width: 64em; }
.caveat { margin: 14px 0 0; padding: 8px 12px; border-left: 3px solid #e69f00; background: var(--note); }
.panels { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); gap: 28px 40px; }
figure { min-width: 0; margin: 0 0 12px; break-inside: avoid; }
figure svg { display: block; overflow: visible; max-width: 100%; height: auto; }
figure svg > rect { fill: none; }
figure.wide svg { min-width: 680px; }
figcaption { margin-top: 8px; }
figcaption b, .note b { color: var(--ink); }
[hidden] { display: none !important; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 1px; }
small { display: block; color: var(--faint); font-size: 12px; }
small span { white-space: nowrap; }
.scroll, .table { overflow-x: auto; }
.table { container-type: inline-size; }
.table + .table { margin-top: 16px; }
.table + .table table { width: auto; min-width: min(100%, 440px); }
table { width: 100%; border-collapse: collapse; border-block: 1.5px solid var(--ink); font-size: 13px;
  font-variant-numeric: tabular-nums; }
th, td { padding: 5px 7px; text-align: left; vertical-align: top; white-space: nowrap; }
th { border-bottom: 1px solid var(--ink); vertical-align: bottom; white-space: normal; overflow-wrap: normal; }
td small { white-space: normal; }
tbody tr + tr { border-top: 1px solid var(--rule); }
.number { text-align: right; }
.prose { min-width: 126px; white-space: normal; }
.share { display: block; max-width: 160px; padding-bottom: 4px; background: no-repeat left bottom / var(--share) 3px
  linear-gradient(var(--link) 0 0), no-repeat left bottom / 100% 3px linear-gradient(var(--rule) 0 0); }
.interval { display: block; stroke: currentColor; stroke-width: 1.5; fill: currentColor; }
.interval .zero { stroke: var(--faint); stroke-width: 1; stroke-dasharray: 2 2; }
.unclear { fill: var(--paper); color: var(--faint); }
.answer { white-space: pre-wrap; }
.right, .better { color: var(--good); }
.wrong, .errored, .worse, .dropped, .error { color: var(--bad); }
details { border-bottom: 1px solid var(--rule); }
summary { padding: 7px 0; cursor: pointer; font-size: 14px; }

#filters { display: flex; flex-wrap: wrap; gap: 8px 12px; margin-top: 16px; }
#filters label { display: grid; flex: 1 1 100px; min-width: 0; gap: 2px; color: var(--faint); font-size: 12px; }
#filters label:last-of-type { flex: 2 1 240px; }
#filters p { flex-basis: 100%; max-width: none; margin: 0 0 8px; }
select, input, button { box-sizing: border-box; min-width: 0; height: 34px; padding: 0 8px; border: 1px solid var(--faint);
  border-radius: 4px; background: var(--paper); color: var(--ink); font: 14px Helvetica, Arial, sans-serif; }
#more { margin-top: 14px; padding: 0 18px; cursor: pointer; }
#items > div { border-bottom: 1px solid var(--rule); }
.run { position: relative; display: grid; grid-template-columns: 72px minmax(0, 5fr) minmax(0, 1fr) minmax(0, 1.4fr);
  gap: 2px 16px; padding: 7px 7px 7px 24px; font-size: 13.5px; }
.heading { border-top: 1.5px solid var(--ink); border-bottom: 1px solid var(--ink); font-size: 13px; font-weight: bold; }
summary.run::-webkit-details-marker { display: none; }
summary.run::before { content: ""; position: absolute; top: 13px; left: 9px; border: 4px solid transparent;
  border-left: 6px solid var(--faint); border-right: 0; }
[open] > summary.run::before { rotate: 90deg; }
summary.run:hover, #items > [open] { background: var(--panel); }
.opened { padding: 4px 24px 12px; font-size: 13.5px; }
.opened table { width: auto; min-width: 50%; border-block: 1px solid var(--faint); }
.opened .note { margin: 4px 0; }
.opened > .note:last-child, .opened .table + .note { margin-top: 10px; }
.opened th { border-color: var(--rule); }
.opened summary { padding: 5px 0; font-size: 13.5px; }
.opened summary span { color: var(--faint); }
h4 { margin: 18px 0 6px; font-size: 14px; }
h5 { margin: 6px 0; font-size: 12.5px; }
dl { display: grid; grid-template-columns: 76px minmax(0, 1fr); gap: 5px 12px; margin: 8px 0 12px; }
dt { color: var(--faint); font-size: 12px; line-height: 20px; }
dd { max-width: 70em; margin: 0; white-space: pre-wrap; }
.transcript dd { padding-left: 10px; border-left: 2px solid var(--rule); }
.transcript :is(.reply, .call) { border-color: var(--link); }
.transcript .fault { border-color: #e69f00; background: var(--note); }
.transcript :is(.call, .result, .error) { font: 12px/20px ui-monospace, Menlo, Consolas, monospace; }
.transcript .note { margin: 0; font-style: italic; }
.command { color: var(--ink); user-select: all; }
@media (width < 640px) {
  body { padding: 24px 14px 48px; }
  .heading { display: none; }
  #items { border-top: 1.5px solid var(--ink); }
  .run { grid-template-columns: 72px minmax(0, 1fr) minmax(0, 1fr); gap: 2px 8px; }
  .run > :nth-child(2) { grid-area: 2 / 1 / 3 / -1; }
  .run > [data-name]:not(:empty)::before { content: attr(data-name) " "; color: var(--faint); font-size: 12px; }
  .opened { padding-inline: 10px; }
  dl { display: block; }
  dt { margin-top: 6px; }
}
${STACKED_TABLES}
`;
