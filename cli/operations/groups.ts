// Kept apart from the tools, so that `outlast mcp --help` loads none of them.

export const DEFAULT_GROUPS = [
  "runs",
  "fleets",
  "schedules",
  "findings",
  "files",
  "shell",
  "graph",
  "decisions",
  "extensions",
] as const;
export const OTHER_GROUPS = ["sweeps", "scans", "code", "obsidian", "git", "web", "notebooks", "images"] as const;
export const GROUPS = [...DEFAULT_GROUPS, ...OTHER_GROUPS] as const;

export type Group = (typeof GROUPS)[number];
