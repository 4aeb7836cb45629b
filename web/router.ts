import { useEffect, useState } from "preact/hooks";

export interface Route {
  /** The first part of the path, which is empty for the inbox. */
  page: string;
  /** The rest of it, such as a run's id. */
  id: string;
  query: URLSearchParams;
}

function currentRoute(): Route {
  const { pathname, searchParams } = new URL(`http://page/${location.hash.replace(/^#\/*/, "")}`);
  const [page = "", ...rest] = pathname.slice(1).split("/");
  return { page, id: new URLSearchParams(`id=${rest.join("/")}`).get("id") ?? "", query: searchParams };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const update = (): void => setRoute(currentRoute());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function runLink(id: string, tab?: string): string {
  return `#/runs/${id.split("/").map(encodeURIComponent).join("/")}${tab ? `?tab=${tab}` : ""}`;
}

export function go(link: string): void {
  location.hash = link;
}
