import { lastOf, parentOf, qualify } from "./chains.js";
import type { Chain, Import } from "./facts.js";
import type { Files, IndexedFile } from "./files.js";
import { CALL, SELF, SUPER, UNKNOWN } from "./language.js";

/** Bounds the work for one chain, whatever the shape of the imports and bases. */
const MAX_LOOKUPS = 5000;
const MAX_NESTING = 100;

export interface Named {
  is: "definition" | "instance" | "super";
  file: IndexedFile;
  qualified: string;
}

/** What is `outside` comes from the language or a dependency, so no guess should be made about its members. */
export type ResolvedValue = Named | { is: "module"; module: string; from: IndexedFile } | { is: "outside" | "unknown" };

const OUTSIDE: ResolvedValue = { is: "outside" };
const UNSURE: ResolvedValue = { is: "unknown" };

/** Follows one chain through scopes, imports, variables and base classes. */
export class Evaluation {
  /** Whether any step was matched by name alone. */
  guessed = false;
  /** The imports of packages that led somewhere, with the file that each led to. */
  readonly reached: { from: IndexedFile; module: string; file: IndexedFile }[] = [];
  private readonly inProgress = new Set<string>();
  private lookups = 0;

  constructor(private readonly files: Files) {}

  chain(chain: Chain, file: IndexedFile, scope: string): ResolvedValue {
    const [root = UNKNOWN, ...steps] = chain.split(".");
    let value = this.root(root, file, scope);
    if (value === UNSURE && file.language.packagePaths) value = this.inNamedPackage(root, steps, file) ?? value;
    for (const step of steps) value = step === CALL ? this.result(value) : (this.member(value, step) ?? UNSURE);
    return value;
  }

  imported({ module, name }: Omit<Import, "line">, from: IndexedFile): ResolvedValue {
    const whole: ResolvedValue = { is: "module", module, from };
    if (!name || name === "*") return whole;
    return this.member(whole, name) ?? (name === "default" ? whole : UNSURE);
  }

  /** What is called when a value is: a CommonJS module stands for its default. */
  callable(value: ResolvedValue): ResolvedValue {
    return value.is === "module" ? (this.member(value, "default") ?? UNSURE) : value;
  }

  /** What `a.b.Ledger` names, where `a.b` is a package. Takes the steps that it used from `steps`. */
  private inNamedPackage(root: string, steps: string[], file: IndexedFile): ResolvedValue | undefined {
    let module = root;
    for (const [at, step] of steps.entries()) {
      if (step === CALL || !/^[a-z]/.test(lastOf(module))) break;
      const found = this.inModule(module, file, step);
      if (found) {
        steps.splice(0, at + 1);
        return found;
      }
      module = qualify(module, step);
    }
    return /^(javax?|kotlinx?|scala)$/.test(root) ? OUTSIDE : undefined;
  }

  private root(name: string, file: IndexedFile, scope: string): ResolvedValue {
    if (name === UNKNOWN) return UNSURE;
    if (name === SELF || name === SUPER) {
      const owner = this.owner(file, scope);
      return owner ? { ...owner, is: name === SELF ? "definition" : "super" } : UNSURE;
    }
    const { language, definitions } = file;
    for (let around = scope; around; around = parentOf(around)) {
      const kind = definitions.get(around)?.kind;
      const inside = qualify(around, name);
      const isFunction = kind === "function" || kind === "method";
      if (!isFunction && language.implicitSelf) {
        const found = this.member(this.type(file, around), name);
        if (found && found !== OUTSIDE) return found;
      } else if (definitions.has(inside) && (kind !== "class" || around === scope)) {
        const isMethod = definitions.get(inside)?.kind === "method";
        if (!isMethod || kind === "class" || !language.keywords?.this)
          return { is: "definition", file, qualified: inside };
      }
    }
    const found = this.global(file, name) ?? this.inSight(file, name);
    if (found) return found;
    // Rust names a module by its path, with no import.
    if (language.separator === "::" && this.files.module(name, file)) return { is: "module", module: name, from: file };
    return language.sees ? UNSURE : OUTSIDE;
  }

  /** A name that another file defines, and this one can use with no import. */
  private inSight(file: IndexedFile, name: string): Named | undefined {
    const { sees, sameModule } = file.language;
    const near = sameModule && this.uniqueDefinition(name, name, (other) => sameModule(file, other));
    return near ?? this.uniqueDefinition(name, name, (other) => sees?.(file, other));
  }

  private owner(file: IndexedFile, scope: string): Named | undefined {
    for (let around = scope; around; around = parentOf(around)) {
      const kind = file.definitions.get(around)?.kind;
      if (kind !== "function" && kind !== "method") return this.type(file, around);
    }
    return undefined;
  }

  /** The class whose members a file defines under this name, which may itself be defined elsewhere. */
  private type(file: IndexedFile, qualified: string): Named {
    const here: Named = { is: "definition", file, qualified };
    if (file.definitions.has(qualified) || !file.language.openClasses) return here;
    const found = this.guardCycle(`type ${file.path} ${qualified}`, () => this.chain(qualified, file, ""));
    return found?.is === "definition" ? found : here;
  }

  /** A name at the top of a file: its own, or one that it imports. */
  private global(file: IndexedFile, name: string): ResolvedValue | undefined {
    return this.guardCycle(`global ${file.path} ${name}`, () => {
      const imported = file.imports.get(name);
      if (imported && !file.definitions.has(name)) return this.imported(imported, file);
      const own = this.own(file, name);
      if (own) return own;
      for (const { module } of file.wildcards) {
        const found = this.inModule(module, file, name);
        if (found) return found;
      }
      const holds = file.containers.has(name) && !file.language.sees;
      return holds ? { is: "definition", file, qualified: name } : undefined;
    });
  }

  private own(file: IndexedFile, qualified: string): ResolvedValue | undefined {
    const kind = file.definitions.get(qualified)?.kind;
    const held = file.values.get(qualified);
    if (kind) return { is: "definition", file, qualified };
    if (held === undefined) return undefined;
    return (
      this.guardCycle(`value ${file.path} ${qualified}`, () => this.chain(held, file, parentOf(qualified))) ?? UNSURE
    );
  }

  /** The only definition with this qualified name among the files that qualify. */
  private uniqueDefinition(
    name: string,
    qualified: string,
    qualifies: (file: IndexedFile) => unknown,
  ): Named | undefined {
    const found = this.files.candidates(name).filter((file) => file.definitions.has(qualified) && qualifies(file));
    const [file] = found;
    // A class that is reopened, or declared in parts, is still one class.
    const one = found.length === 1 || (file?.language.reopens && file.definitions.get(qualified)?.kind === "class");
    return file && one ? { is: "definition", file, qualified } : undefined;
  }

  private inModule(module: string, from: IndexedFile, name: string): ResolvedValue | undefined {
    const { inPackage, packagePaths, separator } = from.language;
    if (packagePaths && /^[A-Z]/.test(lastOf(module))) {
      const type = this.importedClass(module, from);
      const member = type && this.member(type, name);
      if (member && "file" in member) this.reached.push({ from, module, file: member.file });
      if (member && member !== OUTSIDE) return member;
    }
    if (inPackage) {
      const found = this.uniqueDefinition(name, name, (file) => inPackage(module, file));
      if (found) this.reached.push({ from, module, file: found.file });
      return found;
    }
    const file = this.files.module(module, from);
    const found = file && this.global(file, name);
    if (found || !separator) return found;
    const inner = module.endsWith(separator) ? module + name : module + separator + name;
    return this.files.module(inner, from) && { is: "module", module: inner, from };
  }

  /** The class whose members an import takes. Wildcards are not searched for it, since each would search the others. */
  private importedClass(path: string, from: IndexedFile): ResolvedValue | undefined {
    if (parentOf(path)) return this.inModule(parentOf(path), from, lastOf(path));
    const imported = from.imports.get(path);
    return this.guardCycle(`class ${from.path} ${path}`, () =>
      imported ? this.imported(imported, from) : (this.own(from, path) ?? this.inSight(from, path)),
    );
  }

  private member(value: ResolvedValue, name: string): ResolvedValue | undefined {
    if (name === UNKNOWN) return UNSURE;
    if (value.is === "module")
      return this.inModule(value.module, value.from, name) ?? this.inMissingModule(value, name);
    if (!("file" in value)) return value;
    const { file, qualified } = value;
    const definition = file.definitions.get(qualified);
    // A member of a method is a member of what a getter gives.
    if (definition?.kind === "method") return this.member(this.result(value), name);
    if (definition?.kind === "function") return undefined;
    return this.guardCycle(`member ${value.is} ${file.path} ${qualified} ${name}`, () => {
      const inside = qualify(qualified, name);
      const own = value.is === "super" ? undefined : (this.own(file, inside) ?? this.inOtherFile(file, inside));
      if (own) return own;
      let outside: ResolvedValue | undefined;
      for (const base of definition?.bases ?? []) {
        const type = this.guardCycle(`base ${file.path} ${qualified} ${base}`, () =>
          this.chain(base, file, parentOf(qualified)),
        );
        const found = type && type !== UNSURE ? this.member(type, name) : undefined;
        if (found === OUTSIDE) outside = found;
        else if (found) return found;
      }
      return outside;
    });
  }

  private inOtherFile(file: IndexedFile, qualified: string): ResolvedValue | undefined {
    const { openClasses, sees } = file.language;
    if (!openClasses) return undefined;
    const owner = parentOf(qualified);
    return this.uniqueDefinition(
      lastOf(qualified),
      qualified,
      (other) =>
        ((file.language.reopens || !other.definitions.has(owner)) && sees?.(file, other)) ||
        this.type(other, owner).file === file,
    );
  }

  /** A module that is not found is a dependency, unless a folder or file of its name has the definition. */
  private inMissingModule(
    { module, from }: { module: string; from: IndexedFile },
    name: string,
  ): ResolvedValue | undefined {
    const file = this.files.module(module, from);
    if (file) {
      const main = name === "default" ? undefined : this.own(file, "default");
      return main && main.is !== "module" ? this.member(main, name) : undefined;
    }
    if (!from.language.aliased?.test(module)) return OUTSIDE;
    const last = module.slice(module.lastIndexOf("/") + 1).replace(/\.[jt]s$/, "");
    const paths = this.files.definers(name).filter((path) => path.split(/[/.]/).includes(last));
    const [only, other] = this.files.related(paths).filter((each) => each.definitions.get(name)?.exported);
    if (!only || other) return OUTSIDE;
    this.guessed = true;
    return { is: "definition", file: only, qualified: name };
  }

  private result(called: ResolvedValue): ResolvedValue {
    const value = this.callable(called);
    if (value.is === "super") return value;
    if (value.is !== "definition") return value.is === "outside" ? value : UNSURE;
    const { file, qualified } = value;
    const definition = file.definitions.get(qualified);
    if (definition?.kind !== "function" && definition?.kind !== "method") return { ...value, is: "instance" };
    const { returns = UNKNOWN } = definition;
    return this.guardCycle(`result ${file.path} ${qualified}`, () => this.chain(returns, file, qualified)) ?? UNSURE;
  }

  /** Returns undefined for a lookup that depends on itself, or that exceeds the limits. */
  private guardCycle(question: string, answer: () => ResolvedValue | undefined): ResolvedValue | undefined {
    if (this.inProgress.has(question) || this.inProgress.size > MAX_NESTING || ++this.lookups > MAX_LOOKUPS)
      return undefined;
    this.inProgress.add(question);
    const value = answer();
    this.inProgress.delete(question);
    return value;
  }
}
