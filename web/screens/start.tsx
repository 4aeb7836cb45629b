import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { newRunId, post, type StartScreen } from "../api.js";
import { useScreen } from "../live.js";
import { submitOnCtrlEnter, textIn, useAction } from "../parts/actions.js";
import { WhenLoaded } from "../parts/states.js";
import { draft, forgetDraft, preference } from "../remembered.js";
import { go, runLink } from "../router.js";

const MODES = { run: "One task", work: "A list of tasks" };
const EXAMPLE = "- Accept ISO week dates in the parser\n- Document the new date forms";

export function Start(): JSX.Element {
  return (
    <>
      <h1>New run</h1>
      <WhenLoaded of={useScreen<StartScreen>("start")}>{(offered) => <StartForm {...offered} />}</WhenLoaded>
    </>
  );
}

function StartForm({ roots, model, models }: StartScreen): JSX.Element {
  const [mode, setMode] = useState<keyof typeof MODES>("run");
  const [error, setError] = useState("");
  const action = useAction();
  const sent = useRef({ body: "", id: "" });
  const isWork = mode === "work";

  const start = async (fields: FormData): Promise<undefined> => {
    const [task, gate, root] = ["task", "gate", "root"].map((name) => textIn(fields, name));
    const common = { root, model: textIn(fields, "model"), max_cost: textIn(fields, "cost") };
    const own = { approve: textIn(fields, "approve"), worktree: fields.has("worktree") };
    const [path, body] = isWork
      ? ["work", { ...common, text: task, gate }]
      : gate
        ? ["patterns", { ...common, ...own, pattern: "until", subject: task, gate }]
        : ["runs", { ...common, ...own, task }];
    // The same form again has the same id, in case its first answer was lost on the way.
    if (sent.current.body !== JSON.stringify(body)) sent.current = { body: JSON.stringify(body), id: newRunId() };
    await post<{ id: string }>(path, { ...body, id: sent.current.id }).then(
      ({ id }) => {
        forgetDraft("task");
        go(runLink(id));
      },
      (failure: Error) => setError(failure.message),
    );
  };
  const onSubmit = (event: SubmitEvent): Promise<void> => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    return action.run(() => start(fields));
  };

  return (
    <form class="start" onSubmit={onSubmit}>
      <div class="segments">
        {Object.entries(MODES).map(([value, name]) => (
          <button key={value} type="button" aria-pressed={value === mode} onClick={() => setMode(value as typeof mode)}>
            {name}
          </button>
        ))}
      </div>
      <label>
        {isWork ? "Tasks" : "Task"}
        {isWork && <small>One item for each. They land on a new branch, and your checkout is not touched.</small>}
        <textarea
          name="task"
          {...draft("task")}
          rows={6}
          required
          placeholder={isWork ? EXAMPLE : "Make the failing test pass"}
          onKeyDown={submitOnCtrlEnter}
        />
      </label>
      <label>
        Gate{" "}
        <small>
          {isWork ? "The command that every commit must pass." : "Optional. The agent tries until this command passes."}
        </small>
        <input
          name="gate"
          {...draft("gate")}
          class="mono"
          required={isWork}
          placeholder="npm test"
          autocapitalize="off"
        />
      </label>
      <div class="pair">
        <label>
          Folder
          <input name="root" required list="roots" {...preference(`root ${roots}`, roots[0])} autocapitalize="off" />
        </label>
        <label>
          Model
          <input
            name="model"
            {...preference("model")}
            list="models"
            required={!model}
            placeholder={model ?? "No key is set"}
            autocapitalize="off"
          />
        </label>
        <label>
          Most to spend, in dollars
          <input name="cost" inputMode="decimal" placeholder="No limit" />
        </label>
        {!isWork && (
          <label>
            Edits and commands
            <select name="approve">
              <option value="ask">Ask me first</option>
              <option value="auto">Allow, in the sandbox</option>
              <option value="off">Refuse: only read</option>
            </select>
          </label>
        )}
      </div>
      {!isWork && (
        <label class="tick">
          <input type="checkbox" name="worktree" />
          Work on a new branch, apart from my checkout
        </label>
      )}
      {Object.entries({ roots, models }).map(([id, values]) => (
        <datalist key={id} id={id}>
          {values.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      ))}
      {error && (
        <p class="problem" role="alert">
          {error}
        </p>
      )}
      <div class="buttons">
        <button type="submit" class="primary" aria-busy={action.isBusy}>
          Start
        </button>
      </div>
    </form>
  );
}
