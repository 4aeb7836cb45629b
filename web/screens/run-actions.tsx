import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { post, type RunScreen, runPath } from "../api.js";
import { ActionButton, Dialog, useAction } from "../parts/actions.js";
import { Resume } from "../parts/need.js";

interface Undone {
  restored: string[];
  skipped: string[];
  kept?: string[];
  lost?: string[];
}

interface Merged {
  into: string | null;
  outcome: string;
  unmerged_tasks: unknown[];
}

const MAX_LISTED = 20;

export function RunActions({ run }: { run: RunScreen }): JSX.Element {
  const { id, actions, folder } = run;
  const action = useAction();
  const [asking, setAsking] = useState<"stop" | "merge" | Undone>();
  const send = <T,>(verb: string, body = {}): Promise<T> => post(runPath(id, `/${verb}`), body);
  const close = (): void => setAsking(undefined);
  const merge = async (): Promise<string> => {
    const { into, outcome, unmerged_tasks: left } = await send<Merged>("merge");
    const rest = left.length > 0 ? ` ${left.length} of its tasks had not landed.` : "";
    return outcome === "up_to_date" ? `${into} has all of it already.` : `Merged into ${into}.${rest}`;
  };
  const restore =
    (verb: string, partial = false) =>
    async (): Promise<string> => {
      const { restored, lost = [] } = await send<Undone>(verb, { partial });
      if (lost.length > 0) throw new Error(`Restored all but ${lost.join(", ")}, of which there is no copy.`);
      return `Restored ${restored.length} ${restored.length === 1 ? "file" : "files"}.`;
    };

  return (
    <div class="buttons">
      {actions.includes("pause") && (
        <ActionButton action={action} work={() => send("pause").then(() => "Paused.")}>
          Pause
        </ActionButton>
      )}
      {actions.includes("stop") && (
        <button type="button" onClick={() => setAsking("stop")}>
          Stop
        </button>
      )}
      {actions.includes("undo") && (
        <ActionButton
          action={action}
          work={async () => void setAsking(await send<Undone>("undo", { dry_run: true, partial: true }))}
        >
          Undo
        </ActionButton>
      )}
      {actions.includes("redo") && (
        <ActionButton action={action} work={restore("redo")}>
          Redo
        </ActionButton>
      )}
      {actions.includes("resume") && (
        <Resume run={id} limit={run.limit} takesHint={actions.includes("send") && run.status !== "paused"} />
      )}
      {actions.includes("merge") && (
        <button type="button" class="primary" onClick={() => setAsking("merge")}>
          Merge
        </button>
      )}
      {asking === "stop" && (
        <Dialog
          title="Stop this run?"
          confirm="Stop"
          look="danger"
          work={() => send("stop").then(() => "Stopped.")}
          onClose={close}
        >
          <p>Its commands are ended. Its work so far is kept, and you can resume it.</p>
        </Dialog>
      )}
      {asking === "merge" && (
        <Dialog title="Merge its branch?" confirm="Merge" work={merge} onClose={close}>
          <p>
            <code>{run.branch}</code> goes into the branch that is checked out in <code>{folder}</code>. If it cannot be
            merged cleanly, nothing changes.
          </p>
        </Dialog>
      )}
      {typeof asking === "object" && (
        <Dialog
          title="Undo its changes?"
          confirm="Undo"
          look="danger"
          work={restore("undo", asking.skipped.length > 0)}
          onClose={close}
        >
          <Paths title="These go back to what they were" paths={asking.restored} />
          <Paths title="These stay, as they have been changed since" paths={asking.skipped} />
          <Paths title="These stay, as they may be the only copy" paths={asking.kept} />
          <Paths title="These cannot be restored" paths={asking.lost} />
          <p>Redo takes it back.</p>
        </Dialog>
      )}
    </div>
  );
}

function Paths({ title, paths = [] }: { title: string; paths?: string[] }): JSX.Element | null {
  if (paths.length === 0) return null;
  const more = paths.length > MAX_LISTED ? [`and ${paths.length - MAX_LISTED} more`] : [];
  return (
    <>
      <p>{title}:</p>
      <pre class="code">{[...paths.slice(0, MAX_LISTED), ...more].join("\n")}</pre>
    </>
  );
}
