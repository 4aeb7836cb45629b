import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type FindingCard, post } from "../api.js";
import { preference } from "../remembered.js";
import { go, runLink } from "../router.js";
import { ActionButton, Dialog, textIn, useAction } from "./actions.js";
import { Code, languageOf } from "./code.js";
import { Markdown } from "./markdown.js";
import { Meta } from "./states.js";
import { Folder } from "./status.js";

export function Finding({ finding, isInInbox = false }: { finding: FindingCard; isInInbox?: boolean }): JSX.Element {
  const {
    key,
    fingerprint,
    repository: root,
    place,
    severity,
    message,
    code,
    verdict,
    verdict_reason,
    state,
    fix,
    fixing,
  } = finding;
  const action = useAction();
  const [asking, setAsking] = useState<"dismiss" | "fix">();
  const change = <T,>(verb: string, body = {}): Promise<T> =>
    post(`findings/${fingerprint}/${verb}`, { root, ...body });
  const startFix = async (fields: FormData): Promise<undefined> => {
    const { id } = await change<{ id: string }>("fix", {
      gate: textIn(fields, "gate"),
      model: textIn(fields, "model"),
    });
    go(runLink(id));
  };
  return (
    <article class={`card ${state === "open" ? "" : "settled"}`} aria-label={place}>
      <Meta>
        <b class={`severity ${severity}`}>{severity}</b>
        {state === "open" ? verdict : state}
        <Folder path={root} />
        {finding.branch}
      </Meta>
      <Markdown text={message} />
      <code class="place">{place}</code>
      {code && <Code text={code} language={languageOf(finding.path)} />}
      {verdict_reason && (
        <div class="aside">
          <Markdown text={`Verifier: ${verdict_reason}`} />
        </div>
      )}
      {finding.dismissal_reason && <p class="aside">Dismissed: {finding.dismissal_reason}</p>}
      {fixing && (
        <p class="aside">
          Run <a href={runLink(fixing)}>{fixing}</a> is fixing it.
        </p>
      )}
      {fix && !fix.proved && !fixing && (
        <p class="aside">
          <a href={runLink(fix.run)}>A fix was tried.</a> {fix.cause}
        </p>
      )}
      {fix?.merged_into && (
        <p class="aside">
          <a href={runLink(fix.run, "changes")}>Its fix</a> is merged into {fix.merged_into}.
        </p>
      )}
      <div class="buttons">
        {state === "dismissed" && (
          <ActionButton action={action} work={() => change("restore").then(() => "Restored.")}>
            Restore
          </ActionButton>
        )}
        {isInInbox && (
          <ActionButton
            action={action}
            look="quiet"
            work={() => post("inbox/clear", { keys: [key] }).then(() => "It stays under Findings.")}
          >
            Later
          </ActionButton>
        )}
        {state === "open" && !fix?.merged_into && (
          <>
            <button type="button" onClick={() => setAsking("dismiss")}>
              Dismiss
            </button>
            {fix?.proved ? (
              <a class="button primary" href={runLink(fix.run, "changes")}>
                Review the fix
              </a>
            ) : fixing ? (
              <a class="button" href={runLink(fixing)}>
                Follow the fix
              </a>
            ) : (
              <button type="button" class="primary" onClick={() => setAsking("fix")}>
                Fix
              </button>
            )}
          </>
        )}
      </div>
      {asking === "dismiss" && (
        <Dialog
          title="Dismiss this finding?"
          confirm="Dismiss"
          work={(fields) => change("dismiss", { reason: textIn(fields, "reason") }).then(() => "Dismissed.")}
          onClose={() => setAsking(undefined)}
        >
          <label>
            Reason <small>Optional. A reason is written to .outlast/scan.toml, for the whole team.</small>
            <input name="reason" />
          </label>
        </Dialog>
      )}
      {asking === "fix" && (
        <Dialog title="Fix this finding" confirm="Start" work={startFix} onClose={() => setAsking(undefined)}>
          <p>An agent writes a test and a fix on a new branch. Your checkout is not touched.</p>
          <label>
            The command that runs your tests
            <input
              name="gate"
              class="mono"
              required
              placeholder="npm test"
              autocapitalize="off"
              {...preference(`gate ${root}`)}
            />
          </label>
          <label>
            Model <small>Optional</small>
            <input name="model" autocapitalize="off" {...preference("model")} />
          </label>
        </Dialog>
      )}
    </article>
  );
}
