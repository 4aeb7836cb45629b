export const STYLE = `
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #59636e; --rule: #d8dee4; --note: #fff6dd;
  --link: #0064a5; --good: #00785a; --bad: #b84a00; }
@media screen and (prefers-color-scheme: dark) {
  :root { --paper: #14171c; --ink: #e3e7ec; --faint: #9aa4b0; --rule: #323943; --note: #332a12;
    --link: #6cbcf0; --good: #3ecfa3; --bad: #ff9552; }
}
body { max-width: 1040px; margin: 0 auto; padding: 40px 20px 64px; background: var(--paper); color: var(--ink);
  font: 15px/1.5 Helvetica, Arial, sans-serif; overflow-wrap: anywhere; }
h1, h2 { font-family: Charter, Georgia, serif; font-weight: 600; line-height: 1.25; }
h1 { margin: 4px 0 8px; font-size: 26px; }
h2 { margin: 40px 0 12px; font-size: 19px; }
a { color: var(--link); }
code { font: 0.92em ui-monospace, Menlo, Consolas, monospace; }
.kind, .facts, .note, figcaption { margin: 0; color: var(--faint); font-size: 13.5px; }
.note { margin: 8px 0; }
.caveat { margin: 14px 0 0; padding: 8px 12px; border-left: 3px solid #e69f00; background: var(--note); }
.panels { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 420px), 1fr)); gap: 28px 40px; }
figure { min-width: 0; margin: 0 0 12px; break-inside: avoid; }
figure svg { display: block; max-width: 100%; height: auto; }
figure svg > rect { fill: none; }
figure.wide svg { min-width: 680px; }
figcaption { margin-top: 8px; }
figcaption b { color: var(--ink); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; border-block: 1.5px solid var(--ink); font-size: 13px;
  font-variant-numeric: tabular-nums; }
th, td { padding: 5px 8px; text-align: left; vertical-align: top; white-space: nowrap; }
th { border-bottom: 1px solid var(--ink); }
tbody tr + tr { border-top: 1px solid var(--rule); }
.number { text-align: right; }
.prose { min-width: 7em; white-space: normal; overflow-wrap: break-word; max-width: 34em; }
.answer { white-space: pre-wrap; }
.right { color: var(--good); }
.wrong, .errored { color: var(--bad); }
details { border-bottom: 1px solid var(--rule); }
details .scroll { max-height: 70vh; margin-bottom: 16px; }
summary { padding: 7px 0; cursor: pointer; font-size: 14px; }
summary span { color: var(--faint); }
`;
