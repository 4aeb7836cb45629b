import { OutlastError } from "../../../lib/engine/errors.js";
import type { TurnSpec } from "../../../lib/engine/spec.js";
import { isFolder } from "./roots.js";

/**
 * Pauses the run if one of its folders is gone. An edit would otherwise make the old path again, and a read would tell
 * the model that the project is empty.
 */
export function requireRoots({ roots }: Pick<TurnSpec, "roots">): void {
  const gone = roots.find((root) => !isFolder(root));
  if (gone) throw new OutlastError(`The folder ${gone} is gone: it was renamed, moved or removed. Put it back.`);
}
