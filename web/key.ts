// The cookie also goes to the host's other ports, so the API needs a key that only this origin's storage holds.
const ITEM = "outlast sign-in key";

/** The server puts the key in the address when it is given the token. */
export function takeKeyFromAddress(): void {
  const key = new URLSearchParams(location.search).get("key");
  if (!key) return;
  localStorage.setItem(ITEM, key);
  history.replaceState(null, "", location.pathname + location.hash);
}

export function fetchWithKey(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set("Outlast-Key", localStorage.getItem(ITEM) ?? "");
  return fetch(url, { ...init, headers });
}
