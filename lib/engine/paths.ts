/** Whether `path` is `folder` or lies under it. Both are absolute, and no link is followed. */
export function isWithin(folder: string, path: string): boolean {
  return `${path}/`.startsWith(folder.replace(/\/?$/, "/"));
}

export function isWithinAny(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => isWithin(folder, path));
}

/**
 * As `isWithin`, under any spelling that macOS takes for the same folder: in another case, with accents composed or
 * not, or by way of the volume that holds the users' files. It is for what must stay closed, which may not exist yet.
 */
export function mayBeWithin(folder: string, path: string): boolean {
  return isWithin(folded(folder), folded(path));
}

/** As `mayBeWithin`, for many paths and the same folders. */
export function mayBeWithinAny(folders: readonly string[]): (path: string) => boolean {
  const prefixes = folders.map((folder) => folded(folder).replace(/\/?$/, "/"));
  return (path) => {
    const spelled = `${folded(path)}/`;
    return prefixes.some((prefix) => spelled.startsWith(prefix));
  };
}

function folded(path: string): string {
  return path
    .normalize("NFD")
    .toUpperCase()
    .replace(/^\/SYSTEM\/VOLUMES\/DATA(?=\/)/, "");
}

/** Replaces a leading `~`, as a shell does. */
export function expandHome(path: string, userHome: string): string {
  return path.replace(/^~(?=\/|$)/, () => userHome);
}
