import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { type ListScreen, withQuery } from "../api.js";
import { useLastLoaded, useScreen } from "../live.js";
import { KIND_NAMES, Rows } from "../parts/rows.js";
import { Empty, WhenLoaded } from "../parts/states.js";

const PAGE = 50;
const MOST = 1000;
const SHOWN = { "": "All", active: "Active", completed: "Done", unfinished: "Not done" };

export function Runs({ query }: { query: URLSearchParams }): JSX.Element {
  const [filter, setFilter] = useState(() => ({ show: "", kind: "", search: "", ...Object.fromEntries(query) }));
  const [limit, setLimit] = useState(PAGE);
  const change = (changes: Partial<typeof filter>): void => {
    const next = { ...filter, ...changes };
    // So that the way back from a run leads to the same list.
    history.replaceState(null, "", withQuery("#/runs", next));
    setFilter(next);
    setLimit(PAGE);
  };
  const { show, kind, search } = filter;
  const loaded = useScreen<ListScreen>(withQuery("runs", { show, kind, search, limit }));
  // The last list stays while the next is read, so that typing does not make it flicker.
  const last = useLastLoaded(loaded);

  return (
    <>
      <h1>Runs</h1>
      <search class="filters">
        <input
          type="search"
          aria-label="Search runs"
          placeholder="Search"
          value={search}
          onInput={(event) => change({ search: event.currentTarget.value })}
        />
        <select aria-label="Kind" value={kind} onChange={(event) => change({ kind: event.currentTarget.value })}>
          {Object.entries({ "": "Any kind", ...KIND_NAMES }).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
        <div class="segments">
          {Object.entries(SHOWN).map(([value, name]) => (
            <button key={value} type="button" aria-pressed={value === show} onClick={() => change({ show: value })}>
              {name}
            </button>
          ))}
        </div>
      </search>
      <WhenLoaded of={last}>
        {({ rows, total }) =>
          total === 0 ? (
            <NoRuns isFiltered={Boolean(show || kind || search)} />
          ) : (
            <>
              <Rows rows={rows} />
              <p class="more">
                {rows.length.toLocaleString("en")} of {total.toLocaleString("en")}
                {rows.length < Math.min(total, MOST) && (
                  <button type="button" onClick={() => setLimit(Math.min(MOST, limit * 2))}>
                    Show more
                  </button>
                )}
              </p>
            </>
          )
        }
      </WhenLoaded>
    </>
  );
}

function NoRuns({ isFiltered }: { isFiltered: boolean }): JSX.Element {
  if (isFiltered) return <Empty icon="search" title="No run matches" />;
  return (
    <Empty icon="list" title="No runs yet">
      <a class="button primary" href="#/new">
        Start a run
      </a>
    </Empty>
  );
}
