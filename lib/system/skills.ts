import { isUtf8 } from "node:buffer";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { parseDocument } from "yaml";
import type { Skill } from "#engine";
import {
  isWithin,
  MAX_DESCRIPTION_LENGTH,
  messageOf,
  NAME_RULE,
  oneLine,
  printable,
  SKILL_FILE,
  SKILL_NAME,
  skillKey,
} from "#engine";
import { foldersFromTop } from "./git.js";
import type { Home } from "./home.js";
import { packagePath } from "./installation.js";
import { isSecret } from "./secret-paths.js";

const BUNDLED = packagePath("skills");
export const PROJECT_SKILLS = ".agents/skills";
const CLAUDE_SKILLS = ".claude/skills";
const MAX_FILE_BYTES = 256_000;
/** With more, their names would not all fit in the index. */
const MAX_SKILLS = 200;

const FRONT_MATTER = /^\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s;
/** A top-level value that is not quoted, a block or a collection, with the lines that continue it. */
const PLAIN_VALUE = /^([\w-]+):[ \t]+([^\s"'|>[{].*(?:\n[ \t]+\S.*)*)/gm;

interface SkillSources {
  home: Home;
  userHome: string | undefined;
  /** Real paths. */
  roots: readonly string[];
  /** From extensions. They rank with the configuration folder's. */
  added?: readonly Skill[];
}

export interface FoundSkills {
  skills: Skill[];
  /** Each names a file. */
  warnings: string[];
}

/** Every skill, sorted by name. Where two have one name, the later source wins. */
export function findSkills({ home, userHome = homedir(), roots, added = [] }: SkillSources): FoundSkills {
  const warnings = new Set<string>();
  const warn = (text: string): void => void warnings.add(printable(text));
  const orWarn = <T>(path: string, read: () => T[]): T[] => {
    try {
      return read();
    } catch (error) {
      warn(`${path} was left out. ${messageOf(error)}`);
      return [];
    }
  };
  const within = (folder: string, check?: (path: string) => void): Skill[] =>
    orWarn(folder, () => skillFilesIn(folder)).flatMap((path) =>
      orWarn(path, () => {
        check?.(path);
        return [parseSkillFile(path, warn)];
      }),
    );
  // A repository, or its agent, could make a skill a link to any of the user's files.
  const requireOpen = (folder: string) => (path: string) => {
    const real = realpathSync.native(path);
    if (isSecret(real, userHome) || ![folder, ...roots].some((root) => isWithin(root, real)))
      throw new Error("It is a link to a secret, or to a file outside the open folders.");
  };

  const own = [CLAUDE_SKILLS, PROJECT_SKILLS].map((name) => join(userHome, name));
  const ofProject = (folder: string): Skill[] =>
    [CLAUDE_SKILLS, ".leela/skills", PROJECT_SKILLS]
      .map((name) => join(folder, name))
      .flatMap((skills) => within(skills, own.includes(skills) ? undefined : requireOpen(folder)));
  const ranked = [
    ...within(BUNDLED),
    ...within(join(home.config, "skills")),
    ...added,
    ...own.flatMap((folder) => within(folder)),
    ...[...new Set(roots.flatMap(foldersFromTop))].flatMap(ofProject),
  ];
  const skills = [...new Map(ranked.map((skill) => [skillKey(skill.name), skill])).values()];
  const [first, ...more] = skills.splice(MAX_SKILLS);
  if (first) warn(`${first.path} and ${more.length} more were left out. At most ${MAX_SKILLS} skills are loaded.`);
  return { skills: skills.sort((a, b) => (a.name < b.name ? -1 : 1)), warnings: [...warnings] };
}

export function isBundled({ path }: Skill): boolean {
  return isWithin(BUNDLED, path);
}

function skillFilesIn(folder: string): string[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith(".")) : [];
  return names
    .sort()
    .map((name) => join(folder, name, SKILL_FILE))
    .filter(existsSync);
}

/** Lenient, as the format requires: only a file with no readable description is an error. */
export function parseSkillFile(path: string, warn: (text: string) => void): Skill {
  const text = readSkillText(path);
  const [matter, yaml] = FRONT_MATTER.exec(text) ?? [];
  if (!matter || !yaml) throw new Error("It must begin with a name and a description between two lines of ---.");
  const fields = fieldsOf(yaml);
  const field = (key: string): string => (typeof fields[key] === "string" ? fields[key].trim() : "");
  if (!field("description")) throw new Error("It has no description.");

  const folder = basename(dirname(path));
  const name = oneLine(printable(field("name") || folder), 64);
  if (!SKILL_NAME.test(name)) warn(`${path}: its name ${NAME_RULE}. It is loaded as ${name}.`);
  const description = oneLine(field("description"), MAX_DESCRIPTION_LENGTH);
  return { name, description, instructions: text.slice(matter.length).trim(), path };
}

/** Any of a skill's files. */
export function readSkillText(path: string): string {
  const found = statSync(path);
  if (!found.isFile()) throw new Error("It is not a file.");
  if (found.size > MAX_FILE_BYTES) throw new Error("It is over 256 KB.");
  const bytes = readFileSync(path);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error("It is not UTF-8 text. Save it as UTF-8.");
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

/** People write `description: Review: two axes` and `fixes #12`, which YAML refuses or cuts short unless quoted. */
function fieldsOf(yaml: string): Record<string, unknown> {
  const quoted = yaml
    .replaceAll("\u00a0", " ")
    .replace(PLAIN_VALUE, (line: string, key: string, value: string) =>
      key === "name" ? line : `${key}: ${JSON.stringify(value)}`,
    );
  const document = parseDocument(quoted, { schema: "failsafe", prettyErrors: false });
  const [error] = document.errors;
  if (error) throw new Error(`Its front matter is not YAML: ${error.message}.`);
  return Object(document.toJS());
}
