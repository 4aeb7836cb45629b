import type { Fields } from "./messages.js";

/** The version of each file that a model last read or wrote, by its real path. */
export class SeenFiles extends Map<string, string> {
  /** Takes a result's details. Null marks a file that the model's own command removed. */
  apply(details: Fields | undefined): void {
    for (const [path, version] of Object.entries(details?.seen ?? {})) {
      if (typeof version === "string") this.set(path, version);
      else this.delete(path);
    }
  }
}
