import { createHash } from "node:crypto";
import { STYLE } from "./stylesheet.js";

/** Markup that is safe as it stands. Anything else that `html` is given is text. */
export class Markup {
  constructor(readonly source: string) {}
}

export type HtmlContent = Markup | string | number | false | null | undefined | readonly HtmlContent[];

export const GENERATOR = '<meta name="generator" content="Outlast report">';

export function html(parts: TemplateStringsArray, ...values: HtmlContent[]): Markup {
  return new Markup(String.raw({ raw: parts }, ...values.map(sourceOf)));
}

function sourceOf(value: HtmlContent): string {
  if (value instanceof Markup) return value.source;
  if (Array.isArray(value)) return value.map(sourceOf).join("");
  return value || value === 0 ? String(value).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`) : "";
}

interface Heading {
  kind: string;
  title: string;
  facts: string;
  caveats: string[];
}

/** The page's policy forbids every request, and every script but `script`. It must read well without that one. */
export function page({ kind, title, facts, caveats }: Heading, body: Markup, script?: string): string {
  const scripts = script ? `; script-src 'sha256-${createHash("sha256").update(script).digest("base64")}'` : "";
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'${scripts}`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
${new Markup(GENERATOR)}
<meta http-equiv="Content-Security-Policy" content="${new Markup(policy)}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<header>
<p class="kind">${kind}</p>
<h1>${title}</h1>
<p class="facts">${facts}</p>
${caveats.map((caveat) => html`<p class="caveat">${caveat}</p>`)}
</header>
<main>${body}</main>
${script && new Markup(`<script>${script}</script>`)}
</body>
</html>
`.source;
}

export function note(text: HtmlContent): Markup {
  return html`<p class="note">${text}</p>`;
}
