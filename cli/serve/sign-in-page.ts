import { createHash } from "node:crypto";

/** In the page itself, because no file is served without the token. The policy admits it by its hash. */
const STYLE = `
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
main { max-width: 26rem; margin: 18vh auto 0; padding: 0 1rem }
h1 { font-size: 1.4rem }
code { font: 0.9em ui-monospace, monospace; white-space: nowrap }
form { display: flex; gap: 0.5rem; margin-top: 1.5rem }
input, button { font: inherit; padding: 0.6rem 0.9rem; border: 1px solid #8886; border-radius: 0.5rem }
input { flex: 1; min-width: 0 }
button { background: CanvasText; color: Canvas; cursor: pointer }
`;

export const SIGN_IN_STYLE_HASH = `'sha256-${createHash("sha256").update(STYLE).digest("base64")}'`;

export function signInPage(wasWrong: boolean): string {
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in to Outlast</title>
<style>${STYLE}</style>
<main>
<h1>Sign in to Outlast</h1>
${wasWrong ? '<p role="alert"><strong>That token is wrong, or has been replaced.</strong></p>' : ""}
<p>Run <code>outlast serve --link</code> on the server's machine. Open the link that it prints, scan its QR code, or paste its token here.</p>
<form>
<input name="token" type="password" aria-label="Token" placeholder="Token" autocomplete="current-password" required>
<button>Sign in</button>
</form>
</main>
</html>
`;
}
