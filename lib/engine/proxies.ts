import type { Variables } from "./models.js";

/** The usual proxy variables, as undici takes them. A model on this machine is never behind a proxy. */
export function proxiesOf(variables: Variables): { httpProxy: string; httpsProxy: string; noProxy: string } {
  const setting = (name: string): string => variables[name.toLowerCase()] ?? variables[name] ?? "";
  return {
    httpProxy: setting("HTTP_PROXY"),
    httpsProxy: setting("HTTPS_PROXY"),
    noProxy: `localhost,127.0.0.1,${setting("NO_PROXY")}`.replace(/.*,\*$/, "*"),
  };
}
