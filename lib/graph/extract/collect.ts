import type { Node, QueryMatch } from "web-tree-sitter";
import { Chains, chainRoot, lastOf, parentOf, qualify } from "./chains.js";
import type { CallSite, Chain, DefinitionKind, Facts, Import, SymbolDefinition } from "./facts.js";
import { CALL, type Language, SELF, SUPER, UNKNOWN } from "./language.js";

const KINDS: DefinitionKind[] = ["class", "function", "method", "type"];
const MAX_SIGNATURE = 200;
const MAX_ALIASES = 6;
const STRING_OR_COMMENT = /"[^"]*"|\/\/.*|\/\*[\s\S]*?\*\//g;

type Captures = Record<string, Node | null | undefined>;

interface Binding {
  chain: Chain;
  scope: Scope;
  declared: boolean;
}

interface Scope {
  parent?: Scope;
  end: number;
  qualified: string;
  /** The qualified name of the class, if this is one or is inside one. */
  owner?: string;
  /** Only a function has locals. One that is a definition has no binding, and hides those further out. */
  locals?: Map<string, Binding | undefined>;
  /** The qualified names of what a class or a container defines. */
  members?: string[];
}

type Collected = Pick<Facts, "definitions" | "imports" | "calls" | "values" | "namespace" | "listed">;

/** Turns the matches of a language's query into facts. */
export function collect(language: Language, source: string, matches: QueryMatch[]): Collected {
  const found = matches.flatMap(({ captures }) => {
    const at: Captures = {};
    for (const { name, node } of captures) at[name] = node;
    const opens = at.class ?? at.function ?? at.method ?? at.type ?? at.container ?? at.scope;
    const start = (opens ?? at.callee ?? captures[0]?.node)?.startIndex;
    return start === undefined ? [] : { at, start, end: opens?.endIndex ?? 0 };
  });
  // Outermost first, so that a stack of scopes can follow along.
  found.sort((a, b) => a.start - b.start || b.end - a.end);
  const collector = new Collector(language, source);
  for (const { at, start, end } of found) collector.take(at, start, end);
  return collector.finish();
}

class Collector {
  private readonly chains: Chains;
  private readonly definitions = new Map<string, SymbolDefinition>();
  private readonly imports: Import[] = [];
  private readonly exports = new Set<string>();
  private readonly values = new Map<string, Binding | undefined>();
  private readonly calls: { chain: Chain; scope: Scope; line: number }[] = [];
  private readonly bases: { chain: Chain; scope: Scope }[] = [];
  private readonly variables: { at: Captures; node: Node; scope: Scope }[] = [];
  /** Where the names of definitions and imports are, which a query may also match as variables. */
  private readonly taken = new Set<number>();
  private scope: Scope = { end: Infinity, qualified: "" };
  private namespace?: string;
  private readonly listings: Array<string[] | undefined> = [];

  constructor(
    private readonly language: Language,
    private readonly source: string,
  ) {
    this.chains = new Chains(language, source);
  }

  take(at: Captures, start: number, end: number): void {
    while (this.scope.parent && this.scope.end <= start) this.scope = this.scope.parent;
    const { scope, chains } = this;
    const variable = at.variable ?? at.field ?? at.default;
    if (at.callee) this.calls.push({ chain: chains.callee(at.callee, at.receiver), scope, line: lineOf(at.callee) });
    else if (variable) this.variables.push({ at, node: variable, scope });
    else if (at.scope) this.scope = { ...scope, parent: scope, end, locals: new Map(), members: undefined };
    else if (at.name) this.open(at, at.name, end);
    else if (at.base) this.bases.push({ chain: chains.named(at.base), scope });
    else if (at.module) this.import(at, at.module);
    else if (at.listing) this.listings.push(this.language.listed?.(at.listing));
    else if (at.namespace) this.namespace ??= chains.text(at.namespace).replaceAll("\\", ".");
    else if (at.subpackage) {
      if (this.namespace) this.imports.push({ module: this.namespace, name: "*", line: lineOf(at.subpackage) });
      this.namespace = qualify(this.namespace ?? "", chains.text(at.subpackage));
    } else if (at.import) {
      const place = this.importFields(at.import);
      for (const each of this.language.imports?.(chains.text(at.import)) ?? [])
        this.imports.push({ ...each, ...place });
    }
    if (at.export) this.exports.add(chains.text(at.export));
  }

  finish(): Collected {
    for (const { at, node, scope } of this.variables) this.bind(at, node, scope);
    for (const { chain, scope } of this.bases) {
      for (const heir of this.definitions.has(scope.qualified) ? [scope.qualified] : (scope.members ?? [])) {
        const definition = this.definitions.get(heir);
        if (definition && chain !== UNKNOWN)
          definition.bases = [...(definition.bases ?? []), this.expand(chain, scope)];
      }
    }
    for (const name of this.exports) {
      const definition = this.definitions.get(name);
      if (definition) definition.exported = true;
    }
    for (const each of this.imports) if (each.local && this.exports.has(each.local)) each.exported = true;
    const { listings } = this;
    const calls = new Map<string, CallSite>();
    for (const { chain, scope, line } of this.calls) {
      const callee = this.expand(chain, scope);
      const key = `${scope.qualified} ${callee}`;
      const nameless = [UNKNOWN, CALL, SUPER].includes(lastOf(callee));
      if (!nameless && !calls.has(key)) calls.set(key, { from: scope.qualified, callee, line });
    }
    return {
      definitions: [...this.definitions.values()],
      imports: this.imports,
      calls: [...calls.values()],
      values: [...this.values].map(([name, held]) => [name, held ? this.expand(held.chain, held.scope) : UNKNOWN]),
      ...(this.namespace && { namespace: this.namespace }),
      ...(listings.length > 0 && listings.every((names) => names !== undefined) && { listed: listings.flat() }),
    };
  }

  private open(at: Captures, nameNode: Node, end: number): void {
    const { scope, chains } = this;
    const captured = KINDS.find((kind) => at[kind]);
    const node = captured && at[captured];
    if (node) Object.assign(at, this.language.parts?.(node));
    const path = qualify(at.owner ? lastOf(chains.named(at.owner)) : "", this.nameOf(at, nameNode));
    const qualified = qualify(scope.qualified, path);
    const name = lastOf(qualified);
    this.taken.add(nameNode.startIndex);
    scope.locals?.set(name, undefined);

    const callable = captured === "function" || captured === "method";
    const member = path !== name || (scope.owner !== undefined && !scope.locals);
    this.scope = callable
      ? { parent: scope, end, qualified, owner: member ? parentOf(qualified) : scope.owner, locals: new Map() }
      : { parent: scope, end, qualified, owner: qualified, members: [] };
    if (!node) return;

    const { row, column } = node.endPosition;
    const endLine = column === 0 ? row : row + 1;
    const modifiers = this.source.slice(node.startIndex, nameNode.startIndex).replace(STRING_OR_COMMENT, " ");
    const dispatch = callable && member ? this.language.dispatch?.(name, modifiers, node) : undefined;
    const virtuals = captured === "class" ? this.language.virtuals?.(chains.text(node)) : undefined;
    scope.members?.push(qualified);
    const known = this.definitions.get(qualified);
    if (known) {
      if (known.dispatch && dispatch !== "fixed") known.dispatch = dispatch;
      // Overloads that follow one another are one stretch of the file.
      if (lineOf(node) <= known.endLine + 3) known.endLine = Math.max(known.endLine, endLine);
      return;
    }
    const signature = this.signature(node, at.body ?? node.childForFieldName("body"));
    const returns = at.returns ? chains.instance(at.returns) : UNKNOWN;
    this.definitions.set(qualified, {
      name,
      qualified,
      kind: callable && member ? "method" : captured,
      signature,
      line: lineOf(nameNode),
      endLine,
      exported: !scope.locals && this.language.exported(name, signature, node),
      ...(returns !== UNKNOWN && { returns }),
      ...(dispatch && { dispatch }),
      ...(virtuals?.length && { virtuals }),
    });
  }

  private nameOf(at: Captures, node: Node): string {
    if (at.container) return at.path ? this.chains.named(node) : lastOf(this.chains.named(node));
    const written = this.chains.text(node).replace(/\s+/g, " ");
    // An operator such as `::` or `..<` is one name, so its dots become look-alikes that do not split it.
    return /[\p{L}_]/u.test(written) ? written.replaceAll("::", ".") : written.replaceAll(".", "\u2024");
  }

  private signature(node: Node, body: Node | null): string {
    const start = node.startIndex;
    const text = this.source.slice(start, Math.min(body?.startIndex ?? node.endIndex, start + 4 * MAX_SIGNATURE));
    const header =
      body || this.language.parts
        ? text.replace(/(^|\s)(#|\/\/) .*|\/\*\*[\s\S]*?(\*\/|$)/g, "")
        : (text.split("\n", 1)[0] ?? "");
    const line = header.replace(/[\s\p{Cc}]+/gu, " ").replace(/(?<=\() |,? (?=\))| ?(=>|[:{;=])? ?$/g, "");
    return line.slice(0, MAX_SIGNATURE).toWellFormed();
  }

  private import(at: Captures, from: Node): void {
    const { chains } = this;
    const name = at.all ? "*" : at.default_import ? "default" : at.imported && chains.text(at.imported);
    const local = at.local ?? at.default_import ?? at.imported;
    if (local) this.taken.add(local.startIndex);
    this.imports.push({
      module: chains.text(from).replace(/^["'<]|["'>]$/g, ""),
      ...(name && { name }),
      ...(local && { local: chains.text(local) }),
      ...this.importFields(from),
    });
  }

  /** What an import takes from the statement around it. */
  private importFields(node: Node): Pick<Import, "line" | "exported"> {
    const exported = this.language.reexports?.(node.parent ?? node);
    return { line: lineOf(node), ...(exported && { exported }) };
  }

  private bind(at: Captures, node: Node, scope: Scope): void {
    if (!at.default && this.taken.has(node.startIndex)) return;
    const { chains } = this;
    const target = at.default ? "default" : chains.of(node);
    const value = at.value ? chains.of(at.value) : UNKNOWN;
    const type = at.declared ? chains.instance(at.declared) : UNKNOWN;
    const chain = type === UNKNOWN ? value : type;
    const binding = { chain, scope, declared: type !== UNKNOWN };
    const name = lastOf(target);
    if (name === UNKNOWN || /^(None|null|nil|undefined)$/.test(chain)) return;
    if (at.field || parentOf(target) === SELF) {
      if (scope.owner) assign(this.values, qualify(scope.owner, name), binding);
    } else if (target === name && name !== SELF) {
      if (scope.locals) assign(scope.locals, name, binding);
      else assign(this.values, qualify(scope.qualified, name), binding);
    }
  }

  /** Puts what a local variable holds in the place of its name, since locals are not kept in the facts. */
  private expand(chain: Chain, from: Scope, depth = 0): Chain {
    const root = chainRoot(chain);
    let scope: Scope | undefined = from;
    while (scope && !scope.locals?.has(root)) scope = scope.parent;
    const binding = scope?.locals?.get(root);
    if (!binding) return root === UNKNOWN && chain !== root ? `${UNKNOWN}.${lastOf(chain)}` : chain;
    const held = depth < MAX_ALIASES ? this.expand(binding.chain, binding.scope, depth + 1) : UNKNOWN;
    if (chainRoot(held) !== UNKNOWN) return held + chain.slice(root.length);
    return chain === root ? UNKNOWN : `${UNKNOWN}.${lastOf(chain)}`;
  }
}

/** A declared type wins. Otherwise a name that is assigned different values is unknown. */
function assign(bindings: Map<string, Binding | undefined>, name: string, binding: Binding): void {
  const known = bindings.get(name);
  if (!known || (binding.declared && !known.declared)) bindings.set(name, binding);
  else if (known.chain !== binding.chain && (binding.declared || !known.declared)) known.chain = UNKNOWN;
}

function lineOf(node: Node): number {
  return node.startPosition.row + 1;
}
