import { noSuchSkill, type Skill, skillNamed, UsageError } from "#engine";
import type { FoundSkills } from "../system/skills.js";
import { Extensions } from "./extensions.js";
import type { Session } from "./session.js";
import { realFolder } from "./spec.js";

/** The skills that a run with these roots would find. By default the root is the client's folder. */
export class Skills {
  constructor(private readonly session: Session) {}

  /** A file that does not load is a notice. */
  async list(roots?: readonly string[]): Promise<Skill[]> {
    const { skills, warnings } = await this.find(roots);
    for (const warning of warnings) this.session.notice(warning);
    return skills;
  }

  async get(name: string, roots?: readonly string[]): Promise<Skill> {
    const { skills, warnings } = await this.find(roots);
    const skill = skillNamed(skills, name);
    if (!skill) throw new UsageError([noSuchSkill(skills, name), ...warnings].join("\n"));
    return skill;
  }

  async find(roots: readonly string[] = ["."]): Promise<FoundSkills> {
    const { home, cwd } = this.session;
    const { findSkills } = await import("../system/skills.js");
    const { shell } = this.session.environment();
    const added = (await new Extensions(this.session).list()).loaded.flatMap(({ skills }) => skills);
    return findSkills({ home, added, userHome: shell.HOME, roots: roots.map((root) => realFolder(cwd, root)) });
  }
}
