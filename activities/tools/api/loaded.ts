// The loaded specifications. They are in the journal, so a crash, a later turn or an edit to the file changes no call.
import { rootOf, ToolError } from "#engine";
import { turnsUpTo } from "../../../lib/kinds/turn/queries/trace.js";
import type { ToolContext } from "../tool.js";
import type { ApiCatalog } from "./catalog.js";

type Catalogs = Map<string, () => Promise<ApiCatalog>>;

const SCRATCH_KEY = "specifications";

export async function saveCatalog(context: ToolContext, name: string, catalog: ApiCatalog): Promise<void> {
  const { store, run, call, scratch } = context;
  if (scratch) {
    const catalogs = await loadedCatalogs(context);
    catalogs.set(name, async () => catalog);
    scratch.set(SCRATCH_KEY, catalogs);
    return;
  }
  const root = rootOf(run.id);
  const blob = await store.blobs.put(root, JSON.stringify(catalog));
  await store.journal.append(root, { type: "api_loaded", key: `${run.id}:${call}`, name, blob });
}

/** The name may be omitted if only one specification is loaded. */
export async function loadedCatalog(context: ToolContext, name?: string): Promise<ApiCatalog> {
  const catalogs = await loadedCatalogs(context);
  const names = [...catalogs.keys()];
  if (names.length === 0) throw new ToolError("No specification is loaded. Load one with api_load.");
  const read = catalogs.get(name ?? (names.length === 1 ? String(names[0]) : ""));
  if (!read) throw new ToolError(`Give name as one of the loaded specifications: ${names.join(", ")}.`);
  return read();
}

async function loadedCatalogs({ store, run, scratch }: ToolContext): Promise<Catalogs> {
  if (scratch) return (scratch.get(SCRATCH_KEY) as Catalogs | undefined) ?? new Map();
  const catalogs: Catalogs = new Map();
  for (const turn of await turnsUpTo(store, rootOf(run.id))) {
    for (const { name, blob, seq } of await store.journal.all(turn.run, "api_loaded"))
      if (seq <= turn.seq)
        catalogs.set(name, async () => JSON.parse((await store.blobs.get(blob)).toString()) as ApiCatalog);
  }
  return catalogs;
}
