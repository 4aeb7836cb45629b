import { readdirSync, statSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import type { Skill, TurnSpec } from "#engine";
import { messageOf, noSuchSkill, plural, redactor, SKILL_FILE, skillNamed, skillPrompt, UsageError } from "#engine";
import { readAttachments } from "../attachments.js";
import type { Session } from "../session.js";
import { Skills } from "../skills.js";

const MAX_CHARACTERS = 100_000;
const MAX_NAME_LENGTH = 255;
const LOOKS_LIKE_PATH = /^\S+$|^\.{0,2}\//;

/** Puts these in the system prompt, and disables every other skill. A missing path is an error, never prose. */
export async function grantSkills(
  session: Session,
  entries: readonly string[],
  roots?: readonly string[],
): Promise<Pick<TurnSpec, "instructions" | "skills">> {
  if (entries.length === 0) return { skills: [] };
  const { parseSkillFile } = await import("../../system/skills.js");
  const { skills: known } = await new Skills(session).find(roots);
  const names: string[] = [];
  const { cwd } = session;
  const redact = redactor(session.environment().settings);
  let left = MAX_CHARACTERS;
  const countLength = (text: string): string => {
    left -= text.length;
    if (left >= 0) return text;
    throw new UsageError(`The skills are over ${plural(MAX_CHARACTERS, "character")}. Grant fewer.`);
  };
  const grant = (skill: Skill): string => {
    if (known.some(({ path }) => path === skill.path)) names.push(skill.name);
    return countLength(redact(skillPrompt(skill)));
  };
  const load = (path: string): Skill => {
    try {
      return parseSkillFile(path, session.notice);
    } catch (error) {
      throw new UsageError(`The skill ${path} cannot be used. ${messageOf(error)}`);
    }
  };
  const read = (path: string): string => {
    const [{ content } = {}] = readAttachments(cwd, [path], redact);
    if (typeof content !== "string") throw new UsageError(`The skill ${path} is not text.`);
    if (basename(path) === SKILL_FILE && content.startsWith("---")) return grant(load(path));
    return countLength(`## ${relative(cwd, path)}\n${content.trim()}`);
  };

  const grants = entries.flatMap((entry) => {
    const named = skillNamed(known, entry);
    if (named) return grant(named);
    const path = resolve(cwd, entry);
    const couldBePath =
      !entry.includes("\0") && entry.split("/").every((name) => Buffer.byteLength(name) <= MAX_NAME_LENGTH);
    const found = couldBePath && statSync(path, { throwIfNoEntry: false });
    if (found) return found.isDirectory() ? markdownIn(path).map(read) : read(path);
    if (LOOKS_LIKE_PATH.test(entry) && /^[ -~]+$/.test(entry))
      throw new UsageError(
        `The skill ${path} does not exist. ${noSuchSkill(known, entry)} A rule in prose has at least two words.`,
      );
    return countLength(redact(entry.trim()));
  });
  return { instructions: ["# Skills and rules that the user grants you", ...grants].join("\n\n"), skills: names };
}

function markdownIn(folder: string): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((name) => /\.md$/i.test(name));
  if (names.length === 0) throw new UsageError(`The skill folder ${folder} holds no .md file.`);
  return names.sort().map((name) => join(folder, name));
}
