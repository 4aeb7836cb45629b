// Something that a run needs of a person, with the means to give it.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Limit, type Need, post, runPath } from "../api.js";
import { runLink } from "../router.js";
import { ActionButton, Composer, Dialog, textIn, useAction } from "./actions.js";
import { Code } from "./code.js";
import { Diff } from "./diff.js";
import { Markdown } from "./markdown.js";
import { Meta } from "./states.js";
import { Folder, Status, Time } from "./status.js";

type Of<Type> = { need: Extract<Need, { type: Type }> };

const SETTLING_MS = 500;

/**
 * When the list changes, its buttons take no tap for a moment, so that one meant for a card cannot land on the next.
 * `isInRun` on the run's own page, which has its title already.
 */
export function Needs({ needs, isInRun = false }: { needs: Need[]; isInRun?: boolean }): JSX.Element | null {
  const keys = needs.map(({ key }) => key).join();
  const [settled, setSettled] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setSettled(keys), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [keys]);
  if (needs.length === 0) return null;
  return (
    <div class={`cards ${settled === keys ? "" : "settling"}`}>
      {needs.map((need) => (
        <NeedCard key={need.key} need={need} isInRun={isInRun} />
      ))}
    </div>
  );
}

function NeedCard({ need, isInRun }: { need: Need; isInRun: boolean }): JSX.Element {
  const { run, title, folder, since, task } = need;
  const status = need.type === "halt" ? need.status : need.type === "approval" && need.held ? "held" : "waiting";
  return (
    <article class={`card ${need.type}`} aria-label={task ?? title}>
      <Meta>
        <Status of={status} />
        {task && <code>{task}</code>}
        {!isInRun && <Folder path={folder} />}
        <Time at={since} />
      </Meta>
      {(!isInRun || task) && (
        <a class="title" href={runLink(task && need.type !== "halt" ? `${run}/${task}` : run)}>
          {title}
        </a>
      )}
      {need.type === "question" && <Question need={need} />}
      {need.type === "approval" && <Approval need={need} />}
      {need.type === "halt" && <Halt need={need} isInRun={isInRun} />}
    </article>
  );
}

function Question({ need: { run, call, question, options } }: Of<"question">): JSX.Element {
  const action = useAction();
  const answer = (text: string): Promise<string> =>
    post(runPath(run, "/answer"), { call, text }).then(() => "Answered.");
  return (
    <>
      <Markdown text={question} />
      {options.length > 0 && (
        <div class="buttons options">
          {options.map((option) => (
            <ActionButton key={option} action={action} work={() => answer(option)}>
              {option}
            </ActionButton>
          ))}
        </div>
      )}
      <Composer
        about={`${run}/${call}`}
        label={options.length > 0 ? "Or write an answer" : "Your answer"}
        submit="Answer"
        action={action}
        send={answer}
      />
    </>
  );
}

function Approval({
  need: { run, call, digest, heading, finding, preview, is_diff, has_changed, held },
}: Of<"approval">): JSX.Element {
  const action = useAction();
  const [isDenying, setDenying] = useState(false);
  const decide = (verb: string, text?: string): Promise<unknown> =>
    post(runPath(run, `/${verb}`), { call, digest, text });
  return (
    <>
      <h3>{heading}</h3>
      {has_changed && <p class="notice">The files have changed since it first asked. This is what it would do now.</p>}
      {finding && <p>{finding}</p>}
      {preview && (is_diff ? <Diff patch={preview} whole /> : <Code text={preview} />)}
      <div class="buttons">
        {held && (
          <a class="button quiet" href={runLink(held, "changes")}>
            All its changes
          </a>
        )}
        <button type="button" onClick={() => setDenying(true)}>
          Deny
        </button>
        <ActionButton action={action} look="primary" work={() => decide("approve").then(() => "Approved.")}>
          Approve
        </ActionButton>
      </div>
      {isDenying && (
        <Dialog
          title="Deny this call?"
          confirm="Deny"
          look="danger"
          work={(fields) => decide("deny", textIn(fields, "text")).then(() => "Denied.")}
          onClose={() => setDenying(false)}
        >
          <label>
            What should the agent do instead? <small>Optional</small>
            <textarea name="text" rows={3} />
          </label>
        </Dialog>
      )}
    </>
  );
}

function Halt({ need, isInRun }: Of<"halt"> & { isInRun: boolean }): JSX.Element {
  const action = useAction();
  return (
    <>
      <p class="cause">{need.cause}</p>
      <div class="buttons">
        {!isInRun && (
          <ActionButton
            action={action}
            look="quiet"
            work={() => post("inbox/clear", { keys: need.key.split(" ") }).then(() => "Cleared.")}
          >
            Clear
          </ActionButton>
        )}
        <Resume run={need.run} limit={need.limit} takesHint={need.takes_hint} />
      </div>
    </>
  );
}

interface ResumeProps {
  run: string;
  /** The limit that it has reached, without raising which it would only halt again. */
  limit: Limit;
  takesHint: boolean;
}

export function Resume({ run, limit, takesHint }: ResumeProps): JSX.Element {
  const action = useAction();
  const [isAsking, setAsking] = useState(false);
  const resume = async (fields = new FormData()): Promise<string> => {
    const text = textIn(fields, "text");
    if (text) await post(runPath(run, "/send"), { text });
    await post(runPath(run, "/resume"), limit ? { [limit.option]: textIn(fields, "limit") } : {});
    return "Resumed.";
  };
  if (!limit && !takesHint)
    return (
      <ActionButton action={action} look="primary" work={resume}>
        Resume
      </ActionButton>
    );
  return (
    <>
      <button type="button" class="primary" onClick={() => setAsking(true)}>
        Resume
      </button>
      {isAsking && (
        <Dialog title="Resume the run" confirm="Resume" work={resume} onClose={() => setAsking(false)}>
          {limit && (
            <label>
              {limit.name}
              <input name="limit" required defaultValue={limit.raised} />
            </label>
          )}
          {takesHint && (
            <label>
              A hint for the agent <small>Optional</small>
              <textarea name="text" rows={3} />
            </label>
          )}
        </Dialog>
      )}
    </>
  );
}
