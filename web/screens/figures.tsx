// A work run's board, a fleet's rounds and a sweep's charts.
import type { JSX } from "preact";
import type { Chart, RunScreen } from "../api.js";
import { Meta, Section } from "../parts/states.js";
import { Status } from "../parts/status.js";
import { runLink } from "../router.js";

const COLUMNS: Array<[string, string[]]> = [
  ["Needs you", ["held", "waiting", "failed"]],
  ["At work", ["working"]],
  ["To do", ["pending"]],
  ["Landed", ["landed"]],
  ["Skipped", ["skipped"]],
];

export function Board({ tasks }: Pick<RunScreen, "tasks">): JSX.Element {
  const columns = COLUMNS.map(([title, states]) => ({
    title,
    own: tasks.filter(({ state }) => states.includes(state)),
  }));
  return (
    <div class="board">
      {columns.map(
        ({ title, own }) =>
          own.length > 0 && (
            <Section key={title} title={title} aside={<small>{own.length}</small>}>
              <ul class="rows">
                {own.map(({ id, run, state, title, note, figures }) => (
                  <li key={id}>
                    <a class="row" href={run ? runLink(run) : undefined}>
                      <Status of={state} brief />
                      <div>
                        <b>{title}</b>
                        {note && <p class="outcome">{note}</p>}
                        <Meta>
                          <code>{id}</code>
                          {figures}
                        </Meta>
                      </div>
                    </a>
                  </li>
                ))}
              </ul>
            </Section>
          ),
      )}
    </div>
  );
}

export function Rounds({ rounds }: Pick<RunScreen, "rounds">): JSX.Element {
  const most = Math.max(1, ...rounds.flatMap(({ votes }) => votes.map(({ count }) => count)));
  return (
    <>
      {rounds.map(({ title, decision, dropped, votes }) => (
        <Section key={title} title={title} aside={<small>{decision}</small>}>
          <div class="card chart">
            {votes.map(({ answer, count, agents }) => (
              <div key={answer}>
                <span>{answer}</span>
                <span class="track">
                  <i class="bar" style={{ width: `${(100 * count) / most}%` }} />
                </span>
                <span class="figure">
                  {agents.length > 0 && `${agents.join(", ")} · `}
                  <b>{count}</b>
                </span>
              </div>
            ))}
            {votes.length === 0 && <p class="aside">{decision ? "No answers." : "No answers have been counted."}</p>}
            {dropped.length > 0 && <p class="aside">Went dark: {dropped.join(", ")}</p>}
          </div>
        </Section>
      ))}
    </>
  );
}

export function Charts({ charts }: { charts: Chart[] }): JSX.Element {
  return (
    <>
      {charts.map(({ title, from, to, rows }) => {
        const at = (value: number): string => `${(100 * (value - from)) / (to - from)}%`;
        return (
          <Section key={title} title={title}>
            <div class="card chart">
              {rows.map(({ name, value, low, high, figure }) => (
                <div key={name}>
                  <span>{name}</span>
                  <span class="track">
                    {from < 0 && <i class="zero" style={{ left: at(0) }} />}
                    <i class="interval" style={{ left: at(low), width: at(from + high - low) }} />
                    <i class="point" style={{ left: at(value) }} />
                  </span>
                  <span class="figure">{figure}</span>
                </div>
              ))}
            </div>
          </Section>
        );
      })}
    </>
  );
}

/** A table may be wider than a phone, so each row is a list of named values. */
export function Tables({ tables }: Pick<RunScreen, "tables">): JSX.Element {
  return (
    <>
      {tables.map(({ title, columns, rows }) => (
        <details key={title} class="card table">
          <summary>
            <b>{title}</b>
          </summary>
          {rows.map((cells, row) => (
            <dl key={row}>
              {columns.map(({ name, numeric }, column) => (
                <div key={name} class={numeric ? "numeric" : undefined}>
                  <dt>{name}</dt>
                  <dd>{cells[column]}</dd>
                </div>
              ))}
            </dl>
          ))}
        </details>
      ))}
    </>
  );
}
