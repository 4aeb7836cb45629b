import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { given, KEY_VARIABLES, PROVIDERS, parseOptions, splitCamelCase, type Variables } from "#engine";
import { type FleetOptions, fleetOptionsSchema } from "../kinds/fleet/options.js";
import { readText, writePrivate } from "../system/home.js";
import { layersOf, loadConfig } from "../system/settings.js";
import type { Session } from "./session.js";

const REQUIRED_URLS = Object.values(PROVIDERS).flatMap((row) =>
  row.kind === "self-hosted" && !row.url ? row.urlVariable : [],
);
const VARIABLES = [...KEY_VARIABLES, ...REQUIRED_URLS, "OUTLAST_SEARXNG_URL"];

export interface KeyInfo {
  name: string;
  /** `the environment` or a file's path. Null if it is not set. */
  source: string | null;
}

export interface SavedSettings {
  /** The `[fleet]` table, as its values were written. */
  fleet: FleetOptions;
  /** Whether the app shows its banner. */
  banner: boolean;
}

export class Settings {
  constructor(
    private readonly session: Session,
    private readonly variables: Variables,
  ) {}

  private get configFile(): string {
    return join(this.session.home.config, "config.toml");
  }

  /** Where each key comes from, and never its value. */
  keys(): KeyInfo[] {
    const layers = layersOf(this.session.home, this.variables);
    const { folder_keys: folder } = this.session.environment();
    return VARIABLES.map((name) => ({
      name,
      source:
        layers.findLast(({ values }) => values[name]?.trim())?.source ??
        (folder?.names.includes(name) && !folder.tracked ? folder.path : null),
    }));
  }

  /** The configuration folder's `.env`. If there is none, it is made, private and with every key empty. */
  keyFile(): string {
    const path = join(this.session.home.config, ".env");
    mkdirSync(this.session.home.config, { recursive: true });
    if (!existsSync(path)) writeFileSync(path, VARIABLES.map((name) => `${name}=\n`).join(""), { mode: 0o600 });
    return path;
  }

  saved(): SavedSettings {
    const { app } = loadConfig(this.session.home);
    const table = (parse(readText(this.configFile) ?? "").fleet || {}) as Record<string, unknown>;
    const entries = Object.keys(fleetOptionsSchema.shape).map((name) => [name, table[splitCamelCase(name, "_")]]);
    const fleet = Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== ""));
    return { fleet, banner: app?.banner ?? true };
  }

  /** Replaces what is given in `config.toml`, keeps its other settings and its comments, and returns its path. */
  async save({ fleet, banner }: Partial<SavedSettings>): Promise<string> {
    const { patch } = await import("@decimalturn/toml-patch");
    const path = this.configFile;
    // A file that is wrong is refused by name, and left as it is.
    loadConfig(this.session.home);
    parseOptions(fleetOptionsSchema.omit({ id: true }).strict(), fleet ?? {});
    const entries = Object.entries(given(fleet ?? {})).map(([name, value]) => [splitCamelCase(name, "_"), value]);
    const changes = given({
      fleet: fleet && Object.fromEntries(entries),
      app: banner === undefined ? banner : { banner },
    });
    const text = readText(path) ?? "";
    const patched = patch(text, { ...parse(text), ...changes });
    mkdirSync(this.session.home.config, { recursive: true });
    // Through a link, as people keep this file with their dotfiles.
    writePrivate(existsSync(path) ? realpathSync(path) : path, patched.replace(/(?<!\n)$/, "\n"));
    return path;
  }
}
