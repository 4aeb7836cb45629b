import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import type { Skill } from "#engine";
import {
  isWithin,
  MAX_DESCRIPTION_LENGTH,
  messageOf,
  NAME_RULE,
  noSuchSkill,
  plural,
  SKILL_FILE,
  SKILL_NAME,
  skillNamed,
  ToolError,
} from "#engine";
import { loadExtensions } from "../../lib/extensions/index.js";
import { type FoundSkills, findSkills, PROJECT_SKILLS, readSkillText } from "../../lib/system/skills.js";
import { ROOM_FOR_NOTE } from "./files/listing.js";
import { defineFileEdit } from "./files/rewrite.js";
import { defineTool, type ToolContext } from "./tool.js";

const MAX_FILES_NAMED = 50;
/** Room for the 5,000 tokens that the format advises a skill to stay under, where the window has it. */
const WHOLE_SKILL = 24_000;

type SkillContext = Pick<ToolContext, "home" | "run" | "env" | "settings">;

/** Read afresh each time, so a skill can be used in the turn that made it. */
export async function skillsFor(context: SkillContext): Promise<FoundSkills> {
  const { home, run, env } = context;
  const added = (await loadExtensions(context)).loaded.flatMap(({ skills }) => skills);
  const { skills, warnings } = findSkills({ home, userHome: env.HOME, roots: run.spec.roots, added });
  return { skills: skills.filter(({ name }) => run.spec.skills?.includes(name) ?? true), warnings };
}

export async function requireSkill(context: SkillContext, name: string): Promise<Skill> {
  const { skills } = await skillsFor(context);
  const skill = skillNamed(skills, name);
  if (!skill) throw new ToolError(noSuchSkill(skills, name));
  return skill;
}

export const readSkillTool = defineTool({
  name: "read_skill",
  description: "Read a skill's instructions, or a file that comes with it.",
  effect: "read",
  needsLargeWindow: true,
  offered: ({ spec }) => spec.skills?.length !== 0,
  input: z.object({
    name: z.string().min(1),
    file: z.string().optional().describe("A path within the skill's folder"),
    offset: z.int().min(0).default(0),
  }),
  async run({ name, file, offset }, context) {
    const skill = await requireSkill(context, name);
    const text = file ? fileOf(skill, file, context) : skill.instructions + filesNote(skill);
    if (offset > text.length) throw new ToolError(`The text has only ${plural(text.length, "character")}.`);
    const budget = Math.max(context.budget, Math.min(context.budget * 4, WHOLE_SKILL));
    const end = offset + budget - ROOM_FOR_NOTE;
    const more = end < text.length ? `\n[Cut. Continue with offset=${end}.]` : "";
    return { text: text.slice(offset, end) + more, budget, details: { summary: plural(text.length, "character") } };
  },
});

function folderOf({ path }: Skill): string | undefined {
  return basename(path) === SKILL_FILE ? dirname(path) : undefined;
}

function filesNote(skill: Skill): string {
  const folder = folderOf(skill);
  if (!folder) return "";
  const files = filesIn(folder, 3).map((path) => relative(folder, path));
  const named = files.filter((name) => name !== SKILL_FILE).slice(0, MAX_FILES_NAMED);
  return named.length > 0 ? `\n\n[Its folder is ${folder}. Read these with file=: ${named.join(", ")}.]` : "";
}

function filesIn(folder: string, depth: number): string[] {
  const entries = depth > 0 ? readdirSync(folder, { withFileTypes: true }) : [];
  return entries
    .filter(({ name }) => !name.startsWith(".") && name !== "node_modules")
    .flatMap((entry) =>
      entry.isDirectory() ? filesIn(join(folder, entry.name), depth - 1) : join(folder, entry.name),
    );
}

/** A skill's folder may be outside the roots, so it is a root of its own. */
function fileOf(skill: Skill, file: string, { roots }: ToolContext): string {
  const folder = folderOf(skill);
  const real = folder && roots.nonSecret(resolve(folder, file));
  if (!real || !isWithin(dirname(realpathSync.native(skill.path)), real) || !existsSync(real))
    throw new ToolError(`The skill ${skill.name} has no file ${file}.`);
  try {
    return readSkillText(real);
  } catch (error) {
    throw new ToolError(`${file} cannot be read. ${messageOf(error)}`);
  }
}

const skillPath = ({ name }: { name: string }): string => join(PROJECT_SKILLS, name, SKILL_FILE);

export const createSkill = defineFileEdit({
  name: "create_skill",
  description: "Save a procedure as a new skill of this project, when the user asks for one.",
  needsLargeWindow: true,
  offered: ({ spec }) => !spec.skills,
  input: z.object({
    name: z.string().regex(SKILL_NAME, NAME_RULE),
    description: z.string().trim().min(1).max(MAX_DESCRIPTION_LENGTH).describe("What it is for, and when to read it"),
    instructions: z.string().trim().min(1).max(60_000).describe("Markdown"),
  }),
  pathOf: skillPath,
  change(source, { name, description, instructions }) {
    if (source !== undefined)
      throw new ToolError(`${skillPath({ name })} exists. Edit that file, or choose another name.`);
    return `---\n${stringify({ name, description }, { lineWidth: 0 })}---\n\n${instructions}\n`;
  },
});
