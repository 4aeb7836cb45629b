import { statSync } from "node:fs";
import { parse } from "yaml";
import { OutlastError, type Script, scriptSchema } from "#engine";
import { readUserFile } from "./user-file.js";

let last: { version: string; script: Script } | undefined;

/** YAML or JSON, which is YAML too. A long script is parsed once, and again only when it changes. */
export function readScript(path: string): Script {
  const file = statSync(path, { throwIfNoEntry: false });
  const version = `${path} ${file?.ino} ${file?.ctimeMs} ${file?.size}`;
  const script = last?.version === version ? last.script : readUserFile(path, (text) => parse(text), scriptSchema);
  if (!script)
    throw new OutlastError(`There is no script at ${path}. Name a YAML or JSON list of replies after script/.`);
  last = { version, script };
  return script;
}
