import type { JSX } from "preact";
import { post, type RunScreen, runPath } from "../api.js";
import { useScreen } from "../live.js";
import { Composer, useAction } from "../parts/actions.js";
import { Icon } from "../parts/icon.js";
import { Markdown } from "../parts/markdown.js";
import { Needs } from "../parts/need.js";
import { KIND_NAMES, Rows } from "../parts/rows.js";
import { Meta, Section, WhenLoaded } from "../parts/states.js";
import { Folder, Status, Time } from "../parts/status.js";
import { go, runLink } from "../router.js";
import { Changes } from "./changes.js";
import { Board, Charts, Rounds, Tables } from "./figures.js";
import { FindingList } from "./findings.js";
import { RunActions } from "./run-actions.js";
import { Transcript } from "./transcript.js";

/** These open on their figures, and the others on their transcript. */
const OVERVIEWS: Record<string, string> = { work: "Board", fleet: "Rounds", sweep: "Results", scan: "Findings" };

export function Run({ id, tab }: { id: string; tab: string | null }): JSX.Element {
  return <WhenLoaded of={useScreen<RunScreen>(runPath(id))}>{(run) => <RunPage run={run} wanted={tab} />}</WhenLoaded>;
}

function RunPage({ run, wanted }: { run: RunScreen; wanted: string | null }): JSX.Element {
  const { id, kind, status, title, folder, size, cost, created_at, parent, cause, needs, actions } = run;
  const overview = OVERVIEWS[kind];
  const tabs = Object.entries({
    overview,
    transcript: overview ? "Log" : "Transcript",
    changes: actions.includes("diff") && "Changes",
    details: "Details",
  }).filter(([, name]) => name);
  const [tab] = tabs.find(([key]) => key === wanted) ?? tabs[0] ?? [];
  const asked = <Needs needs={needs} isInRun />;

  return (
    <>
      <header class="run-heading">
        <a class="back" href={parent ? runLink(parent) : "#/runs"}>
          <Icon name="back" />
          {parent ?? "Runs"}
        </a>
        <h1>{title}</h1>
        <Meta>
          <Status of={status} />
          {kind !== "turn" && KIND_NAMES[kind]}
          <Folder path={folder} />
          {size}
          {run.fate && <b>{run.fate}</b>}
          {cost}
          <Time at={created_at} />
        </Meta>
        {cause && needs.length === 0 && <p class={`cause notice ${status}`}>{cause}</p>}
      </header>
      <div class="run-bar">
        <nav class="tabs" aria-label="This run">
          {tabs.map(([key, name]) => (
            <a key={key} href={runLink(id, key)} aria-current={key === tab ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <RunActions run={run} />
      </div>
      {tab === "overview" && (
        <>
          {asked}
          <Overview run={run} />
        </>
      )}
      {tab === "transcript" && (
        <>
          <Plan plan={run.plan} />
          {run.earlier_turn && (
            <p class="more">
              <a href={runLink(run.earlier_turn)}>The turn before</a>
            </p>
          )}
          <Transcript id={id} followsEnd={!overview}>
            {!overview && run.answer && <Markdown text={run.answer} />}
            {kind === "turn" && <Children run={run} />}
            {!overview && asked}
          </Transcript>
          {run.later_turn && (
            <p class="more">
              <a href={runLink(run.later_turn)}>The latest turn</a>
            </p>
          )}
          <Message run={run} />
        </>
      )}
      {tab === "changes" && <Changes run={run} />}
      {tab === "details" && <Details run={run} />}
    </>
  );
}

function Overview({ run }: { run: RunScreen }): JSX.Element {
  return (
    <>
      {run.progress && run.progress.done < run.progress.total && (
        <p class="progress">
          <progress value={run.progress.done} max={run.progress.total} />
          {run.progress.done} of {run.progress.total}
        </p>
      )}
      <Board tasks={run.tasks.filter(({ id }) => !run.needs.some(({ task }) => task === id))} />
      {run.answer && run.tasks.length + run.findings.length === 0 && (
        <Section title={run.kind === "fleet" ? "Answer" : "Summary"}>
          <p class="card cause">{run.answer}</p>
        </Section>
      )}
      <Rounds rounds={run.rounds} />
      <Charts charts={run.charts} />
      <Tables tables={run.tables} />
      {run.findings.length > 0 && <FindingList findings={run.findings} />}
      {run.notes.map((note) => (
        <p key={note} class="aside">
          {note}
        </p>
      ))}
      <Children run={{ ...run, children: run.children.filter(({ status }) => status !== "completed") }} />
    </>
  );
}

function Plan({ plan }: Pick<RunScreen, "plan">): JSX.Element | null {
  if (plan.length === 0) return null;
  const active = plan.find(({ status }) => status === "active");
  return (
    <details class="card plan">
      <summary>
        <b>Plan</b> {plan.filter(({ status }) => status === "done").length} of {plan.length} done
        {active && <span class="outcome">{active.text}</span>}
      </summary>
      <ul>
        {plan.map(({ text, status }, index) => (
          <li key={index}>
            <Status of={status} brief /> {text}
          </li>
        ))}
      </ul>
    </details>
  );
}

function Children({ run: { kind, children, more_children } }: { run: RunScreen }): JSX.Element | null {
  if (children.length === 0) return null;
  return (
    <Section
      title={kind === "turn" ? "Sub-agents" : "Runs under it"}
      aside={more_children > 0 && <small>the latest</small>}
    >
      <Rows rows={children} />
    </Section>
  );
}

function Details({ run }: { run: RunScreen }): JSX.Element {
  const facts = [
    ["Id", run.id],
    ["Folder", run.folder],
    ["Started", new Date(run.created_at).toLocaleString()],
    ...run.facts,
  ];
  return (
    <>
      <dl class="card facts">
        {facts.map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Children run={run} />
    </>
  );
}

function Message({ run: { id, actions, needs } }: { run: RunScreen }): JSX.Element | null {
  const action = useAction();
  const isReply = actions.includes("reply");
  // One place to type at a time.
  if ((!isReply && !actions.includes("send")) || needs.length > 0) return null;
  const send = async (text: string): Promise<string | undefined> => {
    if (!isReply) return post(runPath(id, "/send"), { text }).then(() => "Sent. The agent reads it at its next step.");
    go(runLink((await post<{ id: string }>(runPath(id, "/reply"), { text })).id));
  };
  return (
    <div class="docked">
      <Composer
        about={id}
        label={isReply ? "Continue the conversation" : "Tell the agent something"}
        submit="Send"
        action={action}
        send={send}
      />
    </div>
  );
}
