/** Whether `path` is `folder` or lies under it. Both are absolute, and no link is followed. */
export function isWithin(folder: string, path: string): boolean {
  return `${path}/`.startsWith(folder.replace(/\/?$/, "/"));
}
