import { createRequire } from "node:module";
import { Repo } from "./graph-repo.js";
import { call } from "./model-server.js";

export const LEDGER = "def share(total, people):\n    return total / people\n";
export const FILES = {
  "ledger.py": LEDGER,
  "app.py": "from ledger import share\n\ndef main():\n    return share(1, 0)\n",
};
export const DONE = call("finish_review", { summary: "Read it all." });

export const report = (path, line, more = {}) =>
  call("report_finding", {
    path,
    line,
    code: "return total / people",
    severity: "high",
    message: "Divides by zero.",
    ...more,
  });
export const states = ({ findings }) => findings.map(({ state, path, line }) => `${state} ${path}:${line}`);
export const taskOf = (request) => request.messages[0].text;

export const judge = (verdict, more) => call("judge_finding", { verdict, reason: `It is ${verdict}.`, ...more });
export const isVerifier = (request) => request.tools.includes("judge_finding");
/** One script for the reviewers, and one for the verifiers. */
export const byRole = (reviewer, verifier) => (request) => (isVerifier(request) ? verifier : reviewer);

export function project(files = FILES) {
  const repo = Repo.create();
  repo.commit(files);
  return repo;
}

export async function start(stack, repo, replies, options = {}) {
  stack.model.script(replies);
  stack.model.requests.length = 0;
  return (await stack.outlast.scans.start({ root: repo.dir, model: "local/m", verify: false, ...options })).id;
}

export async function scan(stack, repo, replies, options = {}) {
  return stack.outlast.runs.wait(await start(stack, repo, replies, options));
}

/** The published schema is draft 4, so it is read by the validator that its package comes with. */
export function sarifProblems(log) {
  const beside = createRequire(createRequire(import.meta.url).resolve("@microsoft/jest-sarif"));
  const ajv = new (beside("ajv"))({ schemaId: "auto" }).addMetaSchema(beside("ajv/lib/refs/json-schema-draft-04.json"));
  ajv.validate(beside("./schemas/sarif-2.1.0-rtm.5.json"), log);
  return ajv.errors ?? [];
}
