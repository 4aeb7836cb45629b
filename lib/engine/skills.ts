// The Agent Skills format: a folder with a SKILL.md, whose description a model sees before it asks for the rest.
import { oneLine } from "./text.js";

export interface Skill {
  name: string;
  description: string;
  /** The Markdown after the front matter. */
  instructions: string;
  /** Its SKILL.md, or the extension that added it. */
  path: string;
}

export const SKILL_FILE = "SKILL.md";
export const SKILL_NAME = /^(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*$/;
export const NAME_RULE = "must be at most 64 lowercase letters, digits and single hyphens";
export const MAX_DESCRIPTION_LENGTH = 1024;

const MAX_INDEX_CHARACTERS = 16_000;

/** Names that differ only in case, or in `_` for `-`, are one name. */
export function skillKey(name: string): string {
  return name.trim().toLowerCase().replaceAll("_", "-");
}

export function skillNamed(skills: readonly Skill[], name: string): Skill | undefined {
  return skills.find((skill) => skillKey(skill.name) === skillKey(name));
}

export function noSuchSkill(skills: readonly Skill[], name: string): string {
  return `There is no skill named ${oneLine(name, 100)}. The skills are: ${skills.map((skill) => skill.name).join(", ")}.`;
}

/** One line for each skill. The more there are, and the smaller the window, the shorter each line is. */
export function skillIndex(skills: readonly Skill[], window = Infinity): string {
  const room = Math.min(MAX_INDEX_CHARACTERS, window / 8);
  const share = (name: string): number => Math.max(name.length + 4, Math.floor(room / skills.length));
  return skills.map(({ name, description }) => oneLine(`- ${name}: ${description}`, share(name))).join("\n");
}

/** A skill as part of a system prompt. */
export function skillPrompt({ name, instructions }: Skill): string {
  return `## The skill ${name}\n${instructions}`;
}
