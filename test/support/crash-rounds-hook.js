// Preloaded into the service by crash-rounds.ts. A boundary is the moment just before or just after a write to the
// journal, and is named by what is written. The first run to reach one stays there until the worker is killed.
import { appendFileSync, readFileSync } from "node:fs";
import { asyncLocalStorage } from "@temporalio/activity";
import { Journal } from "../../dist/bundled/worker/journal.js";

const HELD = process.env.CRASH_ROUNDS;
const taken = new Set(readFileSync(HELD, "utf8").match(/(?<=\t).*/g));
const ROLL_BACK = new Error("rolled back");

function isFirstAt(boundary) {
  return !taken.has(boundary) && taken.add(boundary);
}

function holdAt(boundary) {
  const [run] = asyncLocalStorage.getStore().info.workflowExecution.workflowId.split("/");
  appendFileSync(HELD, `${process.pid} ${run}\t${boundary}\n`);
  return new Promise(() => {});
}

function nameOf({ run, added }) {
  const events = added.map(({ type, changes }) =>
    type === "task_moved" ? `to ${changes.phase ?? "the same phase"}` : type,
  );
  const position = run.kind === "turn" ? run.steps : (run.task?.attempts ?? run.children);
  // Between its start and its halt, a turn runs the same code whichever run it belongs to.
  const isInsideTurn = run.kind === "turn" && !events.includes("started") && !events.includes("halted");
  return `${isInsideTurn ? "turn" : run.id.replace(/^[^/]*/, "")} ${position} ${events}`;
}

const { transact } = Journal.prototype;
Journal.prototype.transact = async function (work, scope) {
  if (!asyncLocalStorage.getStore()) return transact.call(this, work, scope);
  let name;
  const observed = async (writer) => {
    const writes = [];
    const { append } = writer;
    writer.append = async (...args) => {
      const written = await append.apply(writer, args);
      if (written.added.length > 0) writes.push(nameOf(written));
      return written;
    };
    const result = await work(writer);
    name = writes.join(";");
    if (name && isFirstAt(`before ${name}`)) throw ROLL_BACK;
    return result;
  };
  const result = await transact
    .call(this, observed, scope)
    .catch((error) => (error === ROLL_BACK ? holdAt(`before ${name}`) : Promise.reject(error)));
  return name && isFirstAt(`after ${name}`) ? holdAt(`after ${name}`) : result;
};
