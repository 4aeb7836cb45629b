export const TODO_STATUSES = ["pending", "active", "done", "cancelled"] as const;

export interface Todo {
  id: string;
  text: string;
  status: (typeof TODO_STATUSES)[number];
  note?: string;
}

/** The checklist that an agent works through. It belongs to the conversation, and survives compaction. */
export interface Plan {
  title: string;
  items: Todo[];
}

const MARKS: Record<Todo["status"], string> = { pending: " ", active: ">", done: "x", cancelled: "-" };

export function planText({ title, items }: Plan): string {
  const lines = items.map(
    ({ id, text, status, note }) => `[${MARKS[status]}] ${id}. ${text}${note ? ` (${note})` : ""}`,
  );
  return [title, ...lines].filter(Boolean).join("\n");
}

/** One item is active at a time. */
export function withItem({ title, items }: Plan, changed: Todo): Plan {
  const other = (item: Todo): Todo =>
    item.status === "active" && changed.status === "active" ? { ...item, status: "pending" } : item;
  return { title, items: items.map((item) => (item.id === changed.id ? changed : other(item))) };
}
