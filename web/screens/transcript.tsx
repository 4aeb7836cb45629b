import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { get, runPath, type TranscriptBlock, type TranscriptPage, withQuery } from "../api.js";
import { useLive } from "../live.js";
import { ActionButton, useAction } from "../parts/actions.js";
import { Code } from "../parts/code.js";
import { Diff, isDiff } from "../parts/diff.js";
import { Markdown } from "../parts/markdown.js";
import { Empty, WhenLoaded } from "../parts/states.js";
import { Status } from "../parts/status.js";

/** Within this many pixels of the end, the page follows what is added. */
const NEAR_END = 160;
/** Past this many, a page that is following drops the oldest. */
const MAX_BLOCKS = 1500;
const LIVE_LINES = 6;

function isAtEnd(): boolean {
  return innerHeight + scrollY > document.documentElement.scrollHeight - NEAR_END;
}

/** `next` takes the place of all after its start. If it leaves a gap, as after a long absence, it stands alone. */
function joined(held: TranscriptPage | undefined, next: TranscriptPage): TranscriptPage {
  if (!held || next.after > held.settled) return next;
  return {
    ...next,
    after: held.after,
    blocks: [...held.blocks.filter(({ seq }) => seq <= next.after), ...next.blocks],
  };
}

export function Transcript(props: { id: string; followsEnd: boolean; children: ComponentChildren }): JSX.Element {
  const path = `screens/${runPath(props.id, "/transcript")}`;
  const held = useRef<TranscriptPage | undefined>(undefined);
  const action = useAction();
  const loaded = useLive(
    path,
    async (signal) => {
      const isFull = Number(held.current?.blocks.length) > MAX_BLOCKS && isAtEnd();
      const next = await get<TranscriptPage>(
        withQuery(path, { after: isFull ? undefined : held.current?.settled }),
        signal,
      );
      held.current = joined(isFull ? undefined : held.current, next);
      return held.current;
    },
    ["store", "run"],
  );
  // The height below the reader is kept when earlier steps are put above.
  const below = useRef<number | undefined>(undefined);
  const showEarlier = async (): Promise<undefined> => {
    const before = held.current?.after;
    const earlier = await get<TranscriptPage>(withQuery(path, { before }));
    if (!held.current || held.current.after !== before) return;
    below.current = document.documentElement.scrollHeight - scrollY;
    held.current = { ...held.current, after: earlier.after, blocks: [...earlier.blocks, ...held.current.blocks] };
  };

  const isShown = useRef(false);
  const follows = props.followsEnd && (!isShown.current || isAtEnd());
  useLayoutEffect(() => {
    const { scrollHeight } = document.documentElement;
    if (below.current !== undefined) scrollTo(0, scrollHeight - below.current);
    else if (follows && loaded.data) scrollTo(0, scrollHeight);
    below.current = undefined;
    isShown.current = loaded.data !== undefined;
  });

  return (
    <WhenLoaded of={loaded}>
      {(page) => {
        const { after, blocks } = held.current ?? page;
        const nth = (index: number): number => index - blocks.findIndex(({ seq }) => seq === blocks[index]?.seq);
        return (
          <div class="transcript">
            {after > 0 && (
              <ActionButton action={action} look="quiet" work={showEarlier}>
                Show earlier steps
              </ActionButton>
            )}
            {blocks.length === 0 && after === 0 && !props.followsEnd && (
              <Empty icon="list" title="Nothing has been logged" />
            )}
            {blocks.map((block, index) => (
              <Block key={`${block.seq} ${nth(index)}`} block={block} />
            ))}
            {props.children}
          </div>
        );
      }}
    </WhenLoaded>
  );
}

function Block({ block }: { block: TranscriptBlock }): JSX.Element {
  return useMemo(() => {
    if (block.kind === "call") return <Call call={block} />;
    if (block.kind === "prompt")
      return (
        <details class="aside">
          <summary>What the agent was told</summary>
          <Code text={block.text} />
        </details>
      );
    if (block.kind === "note") return <p class={`note ${block.tone}`}>{block.text}</p>;
    return <div class={block.kind}>{block.kind === "user" ? block.text : <Markdown text={block.text} />}</div>;
  }, [block]);
}

function Call({ call }: { call: Extract<TranscriptBlock, { kind: "call" }> }): JSX.Element {
  const { state, tool, subject, summary, args, diff, output } = call;
  const [isOpen, setOpen] = useState(false);
  const isLive = state === "running" && output && !isOpen;
  return (
    <div class="call">
      <details open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <Status of={state} brief />
          <b>{tool}</b>
          <code>{subject}</code>
          <small>{summary || (state === "failed" && output.slice(0, 80))}</small>
        </summary>
        {isOpen &&
          (diff && isDiff(diff) ? (
            <Diff patch={diff} />
          ) : (
            <>
              {args && <Code text={args} />}
              {output && <Code text={output} />}
            </>
          ))}
      </details>
      {isLive && <Code text={output.split("\n").slice(-LIVE_LINES).join("\n")} />}
    </div>
  );
}
