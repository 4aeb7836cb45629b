import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { FindingCard, FindingsScreen } from "../api.js";
import { useScreen } from "../live.js";
import { Finding } from "../parts/finding.js";
import { Empty, WhenLoaded } from "../parts/states.js";

const PAGE = 40;
const STATES = { open: "Open", dismissed: "Dismissed", rejected: "Rejected" };

export function Findings(): JSX.Element {
  const [state, setState] = useState("open");
  return (
    <>
      <h1>Findings</h1>
      <WhenLoaded of={useScreen<FindingsScreen>("findings")}>
        {({ findings }) => (
          <>
            <div class="segments filters">
              {Object.entries(STATES).map(([value, name]) => (
                <button key={value} type="button" aria-pressed={value === state} onClick={() => setState(value)}>
                  {name} <small>{findings.filter((finding) => finding.state === value).length}</small>
                </button>
              ))}
            </div>
            {findings.some((finding) => finding.state === state) ? (
              <FindingList key={state} findings={findings.filter((finding) => finding.state === state)} />
            ) : (
              <Empty icon="flag" title={`No ${state} findings`}>
                <span>
                  What <code>outlast scan</code> and scheduled scans find appears here.
                </span>
              </Empty>
            )}
          </>
        )}
      </WhenLoaded>
    </>
  );
}

export function FindingList({ findings }: { findings: FindingCard[] }): JSX.Element {
  const [limit, setLimit] = useState(PAGE);
  return (
    <div class="cards">
      {findings.slice(0, limit).map((finding) => (
        <Finding key={finding.repository + finding.branch + finding.fingerprint} finding={finding} />
      ))}
      {findings.length > limit && (
        <button type="button" onClick={() => setLimit(limit + PAGE)}>
          Show more
        </button>
      )}
    </div>
  );
}
