import type { ComponentChildren, JSX } from "preact";
import { isAway, type Loaded, refresh } from "../live.js";
import { Icon, type IconName } from "./icon.js";

export function Empty(props: { icon: IconName; title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      <p>{props.children}</p>
    </div>
  );
}

/** While the server is away, what was last read stays in view, and the banner says why. */
export function WhenLoaded<T>({ of, children }: { of: Loaded<T>; children(data: T): ComponentChildren }): JSX.Element {
  const { data, error } = of;
  if (data !== undefined && (!error || isAway(error) || error.status === 401)) return <>{children(data)}</>;
  if (!error)
    return (
      <div class="loading" role="progressbar" aria-label="Loading">
        <i />
        <i />
        <i />
      </div>
    );
  return (
    <Empty icon="alert" title="This could not be loaded">
      <span role="alert">{error.message}</span>
      <button type="button" onClick={() => refresh()}>
        Try again
      </button>
    </Empty>
  );
}

export function Section(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): JSX.Element {
  return (
    <section aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

/** Facts in one line, with a dot between those that are there. */
export function Meta({ children }: { children: ComponentChildren[] }): JSX.Element {
  return <p class="meta">{children.map((child, index) => (child ? <span key={index}>{child}</span> : null))}</p>;
}
