import type { ComponentChildren, JSX } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

type Highlight = (text: string, language: string | undefined) => ComponentChildren;

let loaded: Highlight | undefined;
const asItIs: Highlight = (text) => text;

/** Text is shown plain until the grammars have come. */
export function useHighlight(): Highlight {
  const [, setLoaded] = useState(false);
  useEffect(() => {
    if (loaded) return;
    import("./highlighter.js").then(
      ({ highlight }) => {
        loaded = highlight;
        setLoaded(true);
      },
      () => undefined,
    );
  }, []);
  return loaded ?? asItIs;
}

export function languageOf(path: string): string | undefined {
  return path.split(/[./]/).at(-1);
}

export function Code({ text, language }: { text: string; language?: string }): JSX.Element {
  const highlight = useHighlight();
  return <pre class="code">{useMemo(() => highlight(text, language), [highlight, text, language])}</pre>;
}
