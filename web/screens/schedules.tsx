import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { post, type ScheduleCard, type SchedulesScreen } from "../api.js";
import { useScreen } from "../live.js";
import { ActionButton, Dialog, useAction } from "../parts/actions.js";
import { Markdown } from "../parts/markdown.js";
import { Empty, Meta, Section, WhenLoaded } from "../parts/states.js";
import { Folder, Status, Time } from "../parts/status.js";
import { runLink } from "../router.js";

export function Schedules(): JSX.Element {
  return (
    <>
      <h1>Schedules</h1>
      <WhenLoaded of={useScreen<SchedulesScreen>("schedules")}>
        {({ schedules, notes }) => (
          <>
            {schedules.length === 0 && (
              <Empty icon="clock" title="No schedules">
                <span>
                  Add one with <code>outlast schedule add nightly --every 1d</code>.
                </span>
              </Empty>
            )}
            <div class="cards">
              {schedules.map((schedule) => (
                <Schedule key={schedule.repository + schedule.name} schedule={schedule} />
              ))}
            </div>
            {notes.length > 0 && (
              <Section title="Latest notes">
                <div class="cards">
                  {notes.map(({ id, schedule, run, status, text, created_at }) => (
                    <article key={id} class="card">
                      <Meta>
                        <Status of={status} />
                        <a href={runLink(run)}>{schedule}</a>
                        <Time at={created_at} />
                      </Meta>
                      <Markdown text={text} />
                    </article>
                  ))}
                </div>
              </Section>
            )}
          </>
        )}
      </WhenLoaded>
    </>
  );
}

export function Schedule({ schedule }: { schedule: ScheduleCard }): JSX.Element {
  const { name, repository: root, title, timing, status, cause, next_fire_at, running, last, spend } = schedule;
  const action = useAction();
  const [isRemoving, setRemoving] = useState(false);
  const change = (verb: string, said: string) => (): Promise<string> =>
    post(`schedules/${encodeURIComponent(name)}/${verb}`, { root }).then(() => said);
  return (
    <article class="card" aria-label={name}>
      <Meta>
        <Status of={status === "active" ? "scheduled" : status} />
        <Folder path={root} />
        {timing}
      </Meta>
      <h3>{name}</h3>
      <p>{title}</p>
      {cause && <p class="cause">{cause}</p>}
      <dl class="facts">
        {(running || next_fire_at) && (
          <div>
            <dt>Next</dt>
            <dd>{running ? <a href={runLink(running)}>At work now</a> : <Time at={String(next_fire_at)} />}</dd>
          </div>
        )}
        {last && (
          <div>
            <dt>Last</dt>
            <dd>
              <a href={runLink(last.run)}>
                <Time at={last.fired_at} />
              </a>
              : {last.summary}
            </dd>
          </div>
        )}
        <div>
          <dt>Spent</dt>
          <dd>{spend}</dd>
        </div>
      </dl>
      <div class="buttons">
        <button type="button" class="quiet" onClick={() => setRemoving(true)}>
          Remove
        </button>
        <ActionButton
          action={action}
          work={status === "paused" ? change("resume", "Resumed.") : change("pause", "Paused.")}
        >
          {status === "paused" ? "Resume" : "Pause"}
        </ActionButton>
        {!running && (
          <ActionButton action={action} work={change("trigger", "Started.")}>
            Run now
          </ActionButton>
        )}
      </div>
      {isRemoving && (
        <Dialog
          title={`Remove ${name}?`}
          confirm="Remove"
          look="danger"
          work={change("remove", "Removed.")}
          onClose={() => setRemoving(false)}
        >
          <p>It will not run again. Its past runs are kept.</p>
        </Dialog>
      )}
    </article>
  );
}
