// The page holds no state of its own that could go stale: at each change, and after each reconnection, it reads again.
import { EventSource } from "eventsource";
import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError, get, withQuery } from "./api.js";
import { fetchWithKey } from "./key.js";

export type Connection = "connecting" | "live" | "away" | "signed-out";
type Change = "store" | "run";

const RETRY_MS = { first: 500, most: 5000, read: 3000 };
/** Twice the server's keep-alive, and a little. A phone's connection can die without a word. */
const SILENCE_MS = 35_000;
/** A read is followed by a rest of this many times its length, so that the page leaves the processor to the runs. */
const REST = { factor: 2, leastMs: 100 };

const listeners = new Set<(change: Change) => void>();

/** Has everything on the page read again. */
export function refresh(change: Change = "store"): void {
  for (const listener of listeners) listener(change);
}

/** Keeps one stream open while the page is in view. `run` is the run whose streamed text is shown. */
export function useConnection(run: string | undefined): Connection {
  const [connection, setConnection] = useState<Connection>("connecting");
  useEffect(() => {
    let source: EventSource | undefined;
    let timer: number | undefined;
    let delay = RETRY_MS.first;
    const close = (): void => {
      source?.close();
      clearTimeout(timer);
    };
    const lost = (): void => {
      close();
      timer = setTimeout(open, delay);
      delay = Math.min(RETRY_MS.most, delay * 2);
      // A stream does not say why it failed.
      get("screens/start").catch((error: ApiError) => setConnection(error.status === 401 ? "signed-out" : "away"));
    };
    const heard = ({ type }: Event): void => {
      delay = RETRY_MS.first;
      clearTimeout(timer);
      timer = setTimeout(lost, SILENCE_MS);
      setConnection("live");
      if (type === "store" || type === "run") refresh(type);
    };
    const open = (): void => {
      close();
      if (document.hidden) return;
      // The browser's own EventSource cannot send a header.
      source = new EventSource(withQuery("api/changes", { run }), { fetch: fetchWithKey });
      source.onerror = lost;
      timer = setTimeout(lost, SILENCE_MS);
      for (const type of ["store", "run", "keep-alive"]) source.addEventListener(type, heard);
    };
    open();
    document.addEventListener("visibilitychange", open);
    return () => {
      close();
      document.removeEventListener("visibilitychange", open);
    };
  }, [run]);
  return connection;
}

/** The server or a proxy before it did not answer. */
export function isAway({ status }: ApiError): boolean {
  return [0, 502, 503, 504].includes(status);
}

export interface Loaded<T> {
  data?: T;
  /** What was read before is kept beside it. */
  error?: ApiError;
}

/** Calls `read` now, and again after each change, one call at a time. Another `key` begins afresh. */
export function useLive<T>(
  key: string,
  read: (signal: AbortSignal) => Promise<T>,
  on: Change[] = ["store"],
): Loaded<T> {
  const [state, setState] = useState<Loaded<T> & { key: string }>({ key });
  const latest = useRef(read);
  latest.current = read;
  useEffect(() => {
    const over = new AbortController();
    let [isReading, isStale] = [false, false];
    const load = async (): Promise<void> => {
      isStale = true;
      if (isReading) return;
      isReading = true;
      while (isStale && !over.signal.aborted) {
        isStale = false;
        const began = performance.now();
        const outcome = await latest.current(over.signal).then(
          (data) => ({ data, error: undefined }),
          (error: unknown) => ({ error: error instanceof ApiError ? error : new ApiError(String(error), 0) }),
        );
        if (over.signal.aborted) return;
        setState((before) => ({ ...(before.key === key && before), ...outcome, key }));
        // No change may ever come to prompt another read.
        const isRetried = outcome.error !== undefined && isAway(outcome.error);
        isStale ||= isRetried;
        const rest = isRetried ? RETRY_MS.read : Math.max(REST.leastMs, (performance.now() - began) * REST.factor);
        await new Promise((resolve) => setTimeout(resolve, rest));
      }
      isReading = false;
    };
    const listener = (change: Change): void => void (on.includes(change) && load());
    listeners.add(listener);
    void load();
    return () => {
      over.abort();
      listeners.delete(listener);
    };
  }, [key]);
  return state.key === key ? state : {};
}

export function useScreen<T>(path: string): Loaded<T> {
  return useLive(path, (signal) => get<T>(`screens/${path}`, signal));
}

/** What was last read stays in view while another key is being read. */
export function useLastLoaded<T>(loaded: Loaded<T>): Loaded<T> {
  const last = useRef(loaded);
  if (loaded.data || loaded.error) last.current = loaded;
  return last.current;
}
