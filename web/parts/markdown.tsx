// A model's Markdown, as elements. No text is ever given to the browser as HTML, and an image is only named.
import { Lexer, type MarkedToken, type Token } from "marked";
import { type ComponentChildren, h, type JSX } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./code.js";

/** Parsing more than this could stall the page. */
const MAX_PARSED = 20_000;

export function Markdown({ text }: { text: string }): JSX.Element {
  const body = useMemo(
    () =>
      text.length > MAX_PARSED ? <p class="plain">{text}</p> : nodesOf(Lexer.lex(text, { gfm: true, breaks: true })),
    [text],
  );
  return <div class="markdown">{body}</div>;
}

function nodesOf(tokens: Token[] = []): ComponentChildren {
  return tokens.map((token) => nodeOf(token as MarkedToken));
}

function nodeOf(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{nodesOf(token.tokens)}</p>;
    case "heading":
      return <h3>{nodesOf(token.tokens)}</h3>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, nodesOf(token.tokens));
    case "hr":
    case "br":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang} />;
    case "list": {
      const items = token.items.map((item, index) => (
        <li key={index}>
          {item.task && (item.checked ? "☑ " : "☐ ")}
          {nodesOf(item.tokens)}
        </li>
      ));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return (
        <div class="scrolls">
          <table>
            {[token.header, ...token.rows].map((cells, row) => (
              <tr key={row}>{cells.map((cell) => h(row === 0 ? "th" : "td", null, nodesOf(cell.tokens)))}</tr>
            ))}
          </table>
        </div>
      );
    case "link":
      return <Link {...token} />;
    case "text":
      return token.tokens ? nodesOf(token.tokens) : token.text;
    case "escape":
      return token.text;
    case "space":
      return null;
    default:
      return token.raw;
  }
}

/** A link's words can lie about where it leads, so its host is shown too. */
function Link({ href, text, tokens }: { href: string; text: string; tokens: Token[] }): JSX.Element {
  const url = /^https?:\/\//i.test(href) && URL.canParse(href) ? new URL(href) : undefined;
  if (!url) return <>{nodesOf(tokens)}</>;
  return (
    <a href={url.href} target="_blank" rel="noopener noreferrer">
      {nodesOf(tokens)}
      {text !== href && <small> ({url.host})</small>}
    </a>
  );
}
