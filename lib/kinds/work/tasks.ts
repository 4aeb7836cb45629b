import { z } from "zod";
import { oneLine, UsageError } from "#engine";

export interface TaskDefinition {
  id: string;
  task: string;
  /** The ids of the tasks that must land first. */
  after: string[];
  /** A check for this task, in addition to the run's. */
  gate?: string;
}

export type TaskInput = string | { id?: string; task: string; after?: string | string[]; gate?: string };

export const MAX_TASKS = 500;

const MAX_ID_LENGTH = 64;
const MAX_SLUG_LENGTH = 28;
const MAX_SLUG_WORDS = 4;
const FILLER = new Set("a an the to of in on for and or with that is it its as at by from be so".split(" "));

const name = z.union([z.string().trim(), z.number().transform(String)], "must be a name");
const taskSchema = z.strictObject({
  id: name.nullish(),
  task: z.string("must be text that says what to do").trim().min(1, "is empty"),
  after: z.union([name, z.array(name)], "must be a task's id or a list of ids").nullish(),
  gate: z.string("must be a command").trim().nullish(),
});

/** What other tools call our keys. */
const OTHER_KEYS = {
  after: /^(depend|deps?$|needs|requires|blocked)/i,
  task: /^(title|description|desc|prompt|text|summary|body|instructions?)$/i,
  id: /^(name|key|slug)$/i,
  gate: /^(tests?|check|verify|command)$/i,
};

/** Gives the new tasks' definitions. They may come after `existing` ones, which a run in flight already has. */
export function checkTasks(input: unknown, existing: readonly TaskDefinition[] = []): TaskDefinition[] {
  if (!Array.isArray(input)) throw new UsageError("The tasks must be a list.");
  if (input.length === 0) throw new UsageError("There are no tasks.");
  const total = input.length + existing.length;
  if (total > MAX_TASKS)
    throw new UsageError(`That makes ${total} tasks, and a run takes at most ${MAX_TASKS}. Split the list.`);

  const parsed = input.map(parseTask);
  const named = parsed.flatMap(({ id }) => id || []);
  requireDistinct(named, existing);
  const taken = new Set([...existing.map(({ id }) => id), ...named].map((id) => id.toLowerCase()));
  const tasks = parsed.map(({ id, task, after, gate }, index) => ({
    id: id || claimId(task, existing.length + index + 1, taken),
    task,
    after: [after ?? []].flat().filter(Boolean),
    ...(gate && { gate }),
  }));
  const ids = [...existing, ...tasks].map(({ id }) => id);
  const resolved = tasks.map((task) => ({ ...task, after: predecessors(task, ids) }));
  requireNoCycle(resolved);
  return resolved;
}

/** An id is part of a run's id, a folder's name and a git ref. */
export function isTaskId(id: string): boolean {
  return id.length <= MAX_ID_LENGTH && /^[A-Za-z0-9][\w-]*(\.[\w-]+)*$/.test(id) && !/\.lock$/i.test(id);
}

/** Makes an id from the text's first line, and adds it to `taken`, which is in lower case. */
export function claimId(text: string, position: number, taken: Set<string>): string {
  const [title = ""] = text.trim().split("\n", 1);
  const plain = title
    .toLowerCase()
    .normalize("NFKD")
    .replace(/\p{M}|['’]/gu, "")
    .replaceAll("ß", "ss");
  const words = plain.split(/[^\p{L}\p{N}]+/u).filter((word) => /^[a-z0-9]+$/.test(word) && !FILLER.has(word));
  const joined = words.slice(0, MAX_SLUG_WORDS).join("-");
  const short =
    joined.length > MAX_SLUG_LENGTH ? joined.slice(0, MAX_SLUG_LENGTH + 1).replace(/-\w*$|\w$/, "") : joined;
  const slug = /[a-z]/.test(short) ? short : `task-${position}`;
  let id = slug;
  for (let copy = 2; taken.has(id); copy++) id = `${slug}-${copy}`;
  taken.add(id);
  return id;
}

function parseTask(input: unknown, index: number): z.output<typeof taskSchema> {
  const { data, error } = taskSchema.safeParse(typeof input === "string" ? { task: input } : input);
  const given = name.safeParse((input as { id?: unknown } | null)?.id).data;
  const which = `Task ${index + 1}${given ? ` (${oneLine(given, MAX_ID_LENGTH)})` : ""}`;
  if (error) throw new UsageError(`${which}${problemOf(error)}`);
  if (data.id && !isTaskId(data.id))
    throw new UsageError(
      `${which}: an id is at most ${MAX_ID_LENGTH} of the letters a to z, digits, dashes, underscores and single inner dots. It starts with a letter or digit, and does not end in .lock.`,
    );
  return data;
}

function problemOf({ issues }: z.ZodError): string {
  const [key] = issues.flatMap((issue) => (issue.code === "unrecognized_keys" ? issue.keys : []));
  if (key !== undefined) {
    const meant =
      Object.entries(OTHER_KEYS).find(([, others]) => others.test(key))?.[0] ?? nearest(key, Object.keys(OTHER_KEYS));
    const advice = meant ? `Did you mean "${meant}"?` : "A task has id, task, after and gate.";
    return ` has the unknown key "${oneLine(key, 60)}". ${advice}`;
  }
  const { path: [field] = [], message } = issues[0] ?? {};
  return field ? `: "${String(field)}" ${message}.` : ' must be text, or have its text under "task".';
}

/** Case is ignored, as it is in the names of folders and refs on macOS. */
function requireDistinct(ids: readonly string[], existing: readonly TaskDefinition[]): void {
  const seen = new Map(existing.map(({ id }) => [id.toLowerCase(), id]));
  for (const id of ids) {
    const twin = seen.get(id.toLowerCase());
    if (twin && twin !== id) throw new UsageError(`The ids "${twin}" and "${id}" differ only in case. Rename one.`);
    if (existing.some((task) => task.id === id))
      throw new UsageError(`The run already has a task "${id}". Give the new one another id.`);
    if (twin) throw new UsageError(`Two tasks have the id "${id}". Rename one.`);
    seen.set(id.toLowerCase(), id);
  }
}

/** No id holds a comma, so `after: a, b` can only be a list. */
function predecessors({ id, after }: TaskDefinition, ids: readonly string[]): string[] {
  const names = new Set(after.flatMap((entry) => entry.split(",").flatMap((part) => part.trim() || [])));
  const known = new Set(ids);
  const unknown = [...names].find((other) => !known.has(other));
  if (unknown === undefined) return [...names];
  const others = ids.filter((other) => other !== id);
  const meant = nearest(unknown, others);
  const listed = others.length > 0 ? ` The ids are ${oneLine(others.join(", "), 200)}.` : "";
  const advice = meant ? ` Did you mean "${meant}"?` : listed;
  throw new UsageError(`Task "${id}" comes after "${oneLine(unknown, 80)}", but no task has that id.${advice}`);
}

function requireNoCycle(tasks: readonly TaskDefinition[]): void {
  const unchecked = new Map(tasks.map(({ id, after }) => [id, after]));
  const visit = (id: string, path: readonly string[]): void => {
    if (!unchecked.has(id)) return;
    if (path.includes(id)) {
      const cycle = [...path.slice(path.indexOf(id)), id].join(" after ");
      throw new UsageError(`These tasks form a cycle, so none of them could start: ${cycle}.`);
    }
    for (const other of unchecked.get(id) ?? []) visit(other, [...path, id]);
    unchecked.delete(id);
  };
  for (const { id } of tasks) visit(id, []);
}

/** The name that `typed` is most likely a slip for, if any is close. */
export function nearest(typed: string, names: readonly string[]): string | undefined {
  const lower = typed.toLowerCase().slice(0, MAX_ID_LENGTH);
  const [best] = names
    .map((candidate) => ({ candidate, distance: editDistance(lower, candidate.toLowerCase()) }))
    .filter(({ candidate, distance }) => distance <= Math.ceil(lower.length / 3) || candidate.includes(lower))
    .sort((a, b) => a.distance - b.distance);
  return best?.candidate;
}

export function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let line = 0; line < a.length; line++) {
    const row = [line + 1];
    for (let column = 0; column < b.length; column++) {
      const replaced = (above[column] ?? 0) + Number(a[line] !== b[column]);
      row.push(Math.min(replaced, (above[column + 1] ?? 0) + 1, (row[column] ?? 0) + 1));
    }
    above = row;
  }
  return above[b.length] ?? 0;
}
