#!/usr/bin/env bash
# Installs the packed Outlast outside the checkout, and runs an agent and a script with it.
# With --git it also installs HEAD from a git URL, which takes minutes.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)

finish() {
  for program in "$scratch"/*/prefix/{bin,node_modules/.bin}/outlast; do
    if [ -x "$program" ]; then OUTLAST_HOME="${program%/prefix/*}/home" "$program" service stop >/dev/null; fi
  done
  rm -rf "$scratch"
}
trap finish EXIT

# The tests have installed Temporal here, if the machine had none.
cached="$checkout/node_modules/.cache/outlast/data/temporal/bin/temporal"
if [ -z "${OUTLAST_TEMPORAL_BIN:-}" ] && [ -x "$cached" ]; then export OUTLAST_TEMPORAL_BIN="$cached"; fi

check() (
  name=$1 outlast="$scratch/$1/prefix/$2/outlast"
  shift 2
  export OUTLAST_HOME="$scratch/$name/home"
  mkdir -p "$scratch/$name/project"
  cd "$scratch/$name/project"
  npm install --prefix ../prefix --prefer-offline --no-audit --no-fund --loglevel error "$@"

  cat >../script.yaml <<'YAML'
- calls:
    - { name: create_file, args: { path: note.txt, text: "installed\n" } }
    - { name: run_shell, args: { command: cp note.txt copy.txt } }
    - { name: grep, args: { pattern: installed } }
- text: It works.
YAML
  answer=$("$outlast" run "Try the tools" --model script/../script.yaml --approve auto </dev/null)
  [ "$answer" = "It works." ]
  [ "$(cat copy.txt)" = installed ]
  "$outlast" logs last --full | grep "copy.txt:1" >/dev/null
  "$outlast" doctor
  "$outlast" service stop >/dev/null
  echo "Installed from $name, and it runs."
)

# A TypeScript project with a zod of its own compiles against the packed library, and its script exits by itself.
check_library() (
  export OUTLAST_HOME="$scratch/pack/home"
  mkdir "$scratch/library"
  cd "$scratch/library"
  echo '{ "type": "module" }' >package.json
  npm install --prefer-offline --no-audit --no-fund --loglevel error zod@4.1.12 @types/node@20.19.43
  npm_config_prefix="$scratch/pack/prefix" npm link --prefer-offline --no-audit --no-fund --loglevel error outlast

  cat >job.ts <<'TS'
import { Outlast } from "outlast";
import { scriptedModel } from "outlast/testing";
import { z } from "zod";

const model = scriptedModel([{ calls: [{ name: "create_file", args: { path: "done", text: "yes" } }] }, "Made."]);
const agent = new Outlast({ model });
const achieved: boolean = (await agent.until("Make the file", { gate: "test -e done" })).achieved;
const schema = z.object({ count: z.number().describe("in dozens") });
const { count } = await agent.extract("How many?", schema, { model: scriptedModel(['{ "count": 3 }']) });
// @ts-expect-error A misspelt option does not compile.
const typo = await agent.ask("Hello", { modle: "gpt" }).catch((error: Error) => error.name);
// @ts-expect-error The schema types the result.
count satisfies string;
console.log(achieved, count.toFixed(), typo);
TS
  "$checkout/node_modules/.bin/tsc" --strict --module nodenext --target es2023 --types node job.ts
  [ "$(timeout 120 node job.js)" = "true 3 UsageError" ]
  "$scratch/pack/prefix/bin/outlast" logs last --full | grep "in dozens" >/dev/null
  "$scratch/pack/prefix/bin/outlast" service stop >/dev/null
  echo "A project imports the library with its types, and its script exits."
)

(cd "$checkout" && npm pack --loglevel error --pack-destination "$scratch" >/dev/null)
check pack bin --global "$scratch"/outlast-*.tgz
check_library
[ "${1:-}" != --git ] || check git node_modules/.bin "git+file://$checkout#$(git -C "$checkout" rev-parse HEAD)"
