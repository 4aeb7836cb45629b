import { join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { maskerFor, OutlastError, type Redactor, spellingsOf } from "#engine";
import { expandVariables } from "../../../lib/system/settings.js";
import { readUserFile } from "../../../lib/system/user-file.js";
import type { ToolContext } from "../tool.js";

const table = z.record(z.string(), z.string("must be text")).default({});
const fileSchema = z.record(z.string(), z.strictObject({ headers: table, query: table }));

export interface Credentials {
  headers: Array<[string, string]>;
  query: Array<[string, string]>;
  /** Hides the credentials in a response that echoes them. */
  mask: Redactor;
}

/** Only the user binds credentials to an origin. A specification cannot, because a model may have written it. */
export function credentialsFor(url: URL, { home, settings }: Pick<ToolContext, "home" | "settings">): Credentials {
  const path = join(home.config, "apis.toml");
  const entries = Object.entries(readUserFile(path, (text) => parse(text), fileSchema) ?? {});
  const bad = entries.find(([key]) => !/^https?:\/\/[^/@*?#]+\/?$/i.test(key) || !URL.canParse(key));
  if (bad)
    throw new OutlastError(`${path}: a table's name must be an origin with no path, as in ["https://api.github.com"].`);

  const own = entries.find(([key]) => new URL(key).origin === url.origin)?.[1];
  const expandValues = (values: Record<string, string> = {}): Array<[string, string]> =>
    Object.entries(values).map(([name, value]) => [
      name,
      expandVariables(value, settings, path, "remove it there").trim(),
    ]);
  const [headers, query] = [expandValues(own?.headers), expandValues(own?.query)];

  const secrets = [...headers, ...query]
    // A server may repeat only the token of `Bearer TOKEN`, or one cookie of several.
    .flatMap(([, value]) => [value, ...value.split(/[\s=;,]/)])
    .flatMap(spellingsOf)
    .map((value) => ({ name: "credential", value }));
  return { headers, query, mask: maskerFor(secrets) };
}
