import { basename } from "node:path";
import { oneLine, printable } from "#engine";
import type { BrokenExtension, Extension, HarnessInfo, KernelInfo, StrategyInfo } from "../../lib/client/index.js";
import { columns, indent, span } from "./text.js";

type OptionSchemas = Record<string, { default?: unknown; description?: string; enum?: unknown[] }>;

export function strategyList(strategies: readonly StrategyInfo[]): string {
  const blocks = strategies.map(({ name, summary, min_agents, options }) => {
    const rows = Object.entries((options.properties ?? {}) as OptionSchemas).map(([key, option]) => [
      `-o ${key}=${option.default ?? "…"}`,
      [option.description, option.enum?.join(" or ")].filter(Boolean).join(": "),
    ]);
    const size = min_agents > 1 ? ` (${min_agents} or more agents)` : "";
    return `${name}${size}\n${indent(`${summary}\n${columns(rows)}`.trimEnd())}`;
  });
  return blocks.join("\n\n");
}

export function extensionList({ loaded, broken }: { loaded: Extension[]; broken: BrokenExtension[] }): string {
  const parts = (extension: Extension): string[] => [
    ...extension.tools.map(({ name }) => name),
    ...extension.commands.map(({ name }) => `/${name}`),
    ...extension.skills.map(({ name }) => `skill ${name}`),
    ...extension.strategies.map((path) => `strategy ${basename(path)}`),
    ...extension.harnesses.map(({ name }) => `harness ${name}`),
    ...extension.hooks.map((hook) => `on ${hook}`),
    ...(extension.policy ? ["approval policy"] : []),
  ];
  const rows = [
    ...loaded.map((extension) => [extension.name, parts(extension).join(", ") || "adds nothing"]),
    ...broken.map(({ name, problem, guards }) => [
      name,
      `not loaded${guards ? ", and its guard stands" : ""}: ${problem}`,
    ]),
  ];
  return columns(rows) || "There are no extensions. They go in extensions/ in the configuration folder.";
}

export function harnessList(harnesses: readonly HarnessInfo[]): string {
  const yes = (can: boolean): string => (can ? "yes" : "no");
  const rows = harnesses.map(({ name, summary, backends, writes, reads_only, fleet, metered, installed, install }) => [
    ...[name, summary, yes(writes), yes(reads_only), yes(metered)],
    fleet ? `${name}@${backends.join("|")}` : "no",
    installed ? "yes" : `no: ${install}`,
  ]);
  return columns([["NAME", "WHAT", "WRITES", "READ-ONLY", "CAPS", "IN A FLEET", "INSTALLED"], ...rows]);
}

/** Each name with the first sentence of its description. */
export function summaryList(items: ReadonlyArray<{ name: string; description: string }>): string {
  return columns(items.map(({ name, description }) => [name, oneLine(description.replace(/(?<=\.)\s.*/s, ""), 100)]));
}

export function kernelList(kernels: readonly KernelInfo[]): string {
  const rows = kernels.map(({ name, version, started_at, cwd }) => [
    name,
    `Python ${version}`,
    `up ${span(Date.now() - started_at)}`,
    printable(cwd),
  ]);
  return columns(rows) || "No kernel is running. `outlast --python` starts one.";
}
