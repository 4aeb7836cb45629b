import type { JSX } from "preact";
import type { Row } from "../api.js";
import { runLink } from "../router.js";
import { Meta } from "./states.js";
import { Folder, Status, Time } from "./status.js";

export const KIND_NAMES: Record<string, string> = {
  turn: "Run",
  pattern: "Until or review",
  work: "Task list",
  scan: "Scan",
  fix: "Fix",
  fleet: "Fleet",
  sweep: "Sweep",
  beat: "Scheduled",
};

export function Rows({ rows }: { rows: Row[] }): JSX.Element {
  return (
    <ul class="rows">
      {rows.map(({ id, kind, status, title, folder, outcome, size, cost, created_at }) => (
        <li key={id}>
          <a class="row" href={runLink(id)}>
            <Status of={status} brief />
            <div>
              <b>{title}</b>
              {outcome && <p class="outcome">{outcome}</p>}
              <Meta>
                {kind !== "turn" && KIND_NAMES[kind]}
                <Folder path={folder} />
                {size}
                <Time at={created_at} />
              </Meta>
            </div>
            <span class="figure">{cost}</span>
          </a>
        </li>
      ))}
    </ul>
  );
}
