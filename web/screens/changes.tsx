import type { JSX } from "preact";
import { type DiffScreen, get, type RunScreen, runPath } from "../api.js";
import { useLastLoaded, useLive } from "../live.js";
import { Diff } from "../parts/diff.js";
import { Empty, WhenLoaded } from "../parts/states.js";

export function Changes({ run: { id, revision } }: { run: RunScreen }): JSX.Element {
  const loaded = useLive(
    `${id} ${revision}`,
    (signal) => get<DiffScreen>(`screens/${runPath(id, "/diff")}`, signal),
    [],
  );
  // The last diff stays in view while the next is read.
  const last = useLastLoaded(loaded);
  return (
    <WhenLoaded of={last}>
      {({ patch, left_out }) => (
        <>
          {patch ? <Diff patch={patch} /> : left_out === 0 && <Empty icon="done" title="No changes" />}
          {left_out > 0 && (
            <p class="notice">
              {left_out} more files are too much for this page. <code>outlast diff {id}</code> has them all.
            </p>
          )}
        </>
      )}
    </WhenLoaded>
  );
}
