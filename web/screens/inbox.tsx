import type { JSX } from "preact";
import { type InboxScreen, post, type Row } from "../api.js";
import type { Loaded } from "../live.js";
import { ActionButton, useAction } from "../parts/actions.js";
import { Finding } from "../parts/finding.js";
import { Needs } from "../parts/need.js";
import { Rows } from "../parts/rows.js";
import { Empty, Section, WhenLoaded } from "../parts/states.js";
import { Schedule } from "./schedules.js";

export function countOf({ needs, more, findings, schedules }: InboxScreen): number {
  return needs.length + more.length + findings.length + schedules.length;
}

export function Inbox({ loaded }: { loaded: Loaded<InboxScreen> }): JSX.Element {
  return (
    <>
      <h1>Inbox</h1>
      <WhenLoaded of={loaded}>{(inbox) => <Contents inbox={inbox} />}</WhenLoaded>
    </>
  );
}

function Contents({ inbox }: { inbox: InboxScreen }): JSX.Element {
  const { needs, more, findings, schedules, working, finished } = inbox;
  const action = useAction();
  const [asking, halted] = [needs.filter(({ type }) => type !== "halt"), needs.filter(({ type }) => type === "halt")];
  const clearOlder = (): Promise<string> => post("inbox/clear", { keys: more }).then(() => "Cleared.");
  return (
    <>
      {countOf(inbox) === 0 && (
        <Empty icon="done" title="Nothing needs you">
          Questions, approvals, failures and findings appear here.
          {working.length + finished.length === 0 && (
            <a class="button primary" href="#/new">
              Start a run
            </a>
          )}
        </Empty>
      )}
      {asking.length > 0 && (
        <Section title="Waiting for you">
          <Needs needs={asking} />
        </Section>
      )}
      {halted.length + schedules.length > 0 && (
        <Section title="Did not finish">
          <div class="cards">
            <Needs needs={halted} />
            {schedules.map((schedule) => (
              <Schedule key={schedule.repository + schedule.name} schedule={schedule} />
            ))}
          </div>
        </Section>
      )}
      {findings.length > 0 && (
        <Section title="New findings">
          <div class="cards">
            {findings.map((finding) => (
              <Finding key={finding.key + finding.branch} finding={finding} isInInbox />
            ))}
          </div>
        </Section>
      )}
      {more.length > 0 && (
        <p class="more">
          {more.length.toLocaleString("en")} more follow as you clear these.
          <ActionButton action={action} look="quiet" work={clearOlder}>
            Clear them unseen
          </ActionButton>
        </p>
      )}
      <RunSection title="At work" rows={working} />
      <RunSection title="Recently done" aside={<a href="#/runs">All runs</a>} rows={finished} />
    </>
  );
}

function RunSection({ rows, ...heading }: { title: string; aside?: JSX.Element; rows: Row[] }): JSX.Element | null {
  if (rows.length === 0) return null;
  return (
    <Section {...heading}>
      <Rows rows={rows} />
    </Section>
  );
}
