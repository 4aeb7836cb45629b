import { type JSX, render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { InboxScreen } from "./api.js";
import { takeKeyFromAddress } from "./key.js";
import { type Connection, type Loaded, useConnection, useScreen } from "./live.js";
import { Toasts } from "./parts/actions.js";
import { Icon, type IconName } from "./parts/icon.js";
import { Empty } from "./parts/states.js";
import { type Route, useRoute } from "./router.js";
import { Findings } from "./screens/findings.js";
import { countOf, Inbox } from "./screens/inbox.js";
import { Run } from "./screens/run.js";
import { Runs } from "./screens/runs.js";
import { Schedules } from "./screens/schedules.js";
import { Start } from "./screens/start.js";

const TABS: Array<{ page: string; name: string; icon: IconName }> = [
  { page: "", name: "Inbox", icon: "inbox" },
  { page: "runs", name: "Runs", icon: "list" },
  { page: "new", name: "New", icon: "plus" },
  { page: "findings", name: "Findings", icon: "flag" },
  { page: "schedules", name: "Schedules", icon: "clock" },
];

const BANNERS: Partial<Record<Connection, string>> = {
  away: "Reconnecting… Your runs carry on meanwhile.",
  "signed-out": "You are signed out. Open the link that outlast serve printed.",
};

function App(): JSX.Element {
  const route = useRoute();
  const connection = useConnection(route.page === "runs" ? route.id || undefined : undefined);
  const inbox = useScreen<InboxScreen>("inbox");
  const count = inbox.data ? countOf(inbox.data) : 0;
  const main = useRef<HTMLElement>(null);
  const tab = TABS.find(({ page }) => page === route.page);
  useEffect(() => {
    document.title = `${count > 0 ? `(${count}) ` : ""}${tab ? `${tab.name} · ` : ""}Outlast`;
  }, [count, tab]);
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [route.page, route.id]);

  return (
    <>
      <nav class="places" aria-label="Outlast">
        <a class="brand" href="#/" tabIndex={-1}>
          <img src="icon.svg" alt="" width="24" height="24" />
          Outlast
        </a>
        {TABS.map(({ page, name, icon }) => (
          <a key={page} href={`#/${page}`} aria-current={page === route.page ? "page" : undefined}>
            <Icon name={icon} />
            <span>{name}</span>
            {page === "" && count > 0 && <b class="badge">{count > 99 ? "99+" : count}</b>}
          </a>
        ))}
      </nav>
      <main ref={main} tabIndex={-1}>
        <div role="status">{BANNERS[connection] && <p class="banner">{BANNERS[connection]}</p>}</div>
        <Page route={route} inbox={inbox} />
      </main>
      <Toasts />
    </>
  );
}

function Page({ route: { page, id, query }, inbox }: { route: Route; inbox: Loaded<InboxScreen> }): JSX.Element {
  if (page === "") return <Inbox loaded={inbox} />;
  if (page === "runs") return id ? <Run key={id} id={id} tab={query.get("tab")} /> : <Runs query={query} />;
  if (page === "new") return <Start />;
  if (page === "findings") return <Findings />;
  if (page === "schedules") return <Schedules />;
  return (
    <Empty icon="search" title="There is no such page">
      <a href="#/">Go to the inbox</a>
    </Empty>
  );
}

takeKeyFromAddress();
render(<App />, document.body);
