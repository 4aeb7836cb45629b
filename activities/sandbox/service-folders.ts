// Where Linux's services keep their state, and with it sockets that they may bind at any time. A closed folder needs no
// cover, and so leaves no moment in which a new socket is open.

import { existsSync, lstatSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin, isWithinAny } from "#engine";
import { traceLinks } from "../tools/files/links.js";

const SERVICE_FOLDERS = [
  ...["lib", "opt", "run", "snap", "spool", "tmp", "guix/daemon-socket"].map((name) => `/var/${name}`),
  "/nix/var/nix/daemon-socket",
];
/** What toolchains read in /var/lib: lists of packages, libraries, certificates, dictionaries and users' names. */
const READ_BY_TOOLS = [
  "alternatives apt dpkg pacman rpm snapd/snap gems ghc php texmf ca-certificates",
  "aspell dictionaries-common ispell extrausers sss/mc",
].flatMap((line) => line.split(" ").map((name) => `/var/lib/${name}`));

/** The folders to close, and the exceptions. A project or a toolchain among the `needed` may lie in one, and need what is beside it. */
export function serviceFolders(needed: string[], writable: string[]): { closed: string[]; readable: string[] } {
  const closed = SERVICE_FOLDERS.filter((path) => lstatSync(path, { throwIfNoEntry: false })?.isDirectory());
  const entryWith = (path: string): string[] =>
    closed
      .filter((folder) => isWithin(folder, path))
      .map((folder) => join(folder, String(relative(folder, path).split("/")[0])));
  const entries = needed
    .map(traceLinks)
    // A command could point such a link at any folder.
    .filter(({ links }) => !links.some(({ path }) => isWithinAny(writable, path)))
    .flatMap(({ real, links }) => [real, ...links.map(({ path }) => path)].flatMap(entryWith));
  return { closed, readable: [...READ_BY_TOOLS.filter((path) => existsSync(path)), ...entries] };
}
