import { apiData, clip, FRAME_CHARACTERS, oneLine, plural, takeFitting } from "#engine";
import type { ToolContext, ToolResult } from "../tool.js";
import type { Operation } from "./catalog.js";
import { loadedCatalog } from "./loaded.js";
import { parametersByKey } from "./request.js";

const MAX_LISTED = 400;
const MAX_IN_FULL = 3;

export async function listOperations(
  { name, group, match = "", offset }: { name?: string; group?: string; match?: string; offset: number },
  context: ToolContext,
): Promise<ToolResult> {
  const { operations } = await loadedCatalog(context, name);
  const words = match.toLowerCase().split(/\s+/);
  const fits = (operation: Operation): boolean => {
    const text = heading(operation).toLowerCase();
    return (!group || operation.group.toLowerCase() === group.toLowerCase()) && words.every((w) => text.includes(w));
  };
  const named = operations.find(({ id }) => id === match);
  const found = named ? [named] : operations.filter(fits);
  const summary = plural(found.length, "operation");
  if (offset >= found.length) return { text: `That matches ${summary}.`, details: { summary } };

  const isFew = found.length <= MAX_IN_FULL;
  const room = context.budget - FRAME_CHARACTERS;
  const shown = takeFitting(found.slice(offset, offset + MAX_LISTED).map(isFew ? withParameters : heading), room);
  const end = offset + shown.length;
  const lines = [
    `Operations ${offset + 1} to ${end} of ${found.length}.`,
    apiData(clip(shown.join("\n"), room)),
    end < found.length && `Go on at offset ${end}, or narrow it with group or match.`,
    !isFew && "Give an operation's id as match to see its parameters.",
  ];
  return { text: lines.filter(Boolean).join("\n"), details: { summary } };
}

function heading({ id, method, path, summary }: Operation): string {
  const route = `${method} ${path}`;
  return oneLine(`${id === route ? "" : `${id}: `}${route} ${summary}`, 600);
}

function withParameters(operation: Operation): string {
  const lines = [...parametersByKey(operation)].map(([key, { in: place, required, fallback, shape, about }]) => {
    const need = required && (fallback === undefined ? ", required" : `, ${fallback} by default`);
    return `  ${key} (${place}${need || ""}): ${shape}${about && `  ${about}`}`;
  });
  return [heading(operation), ...lines].join("\n");
}
