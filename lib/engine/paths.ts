/** Whether `path` is `folder` or lies under it. Both are absolute, and no link is followed. */
export function isWithin(folder: string, path: string): boolean {
  return `${path}/`.startsWith(folder.replace(/\/?$/, "/"));
}

export function isWithinAny(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => isWithin(folder, path));
}
