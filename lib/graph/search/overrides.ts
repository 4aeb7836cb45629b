import { lastOf, parentOf, qualify } from "../extract/chains.js";
import { Evaluation } from "../extract/evaluate.js";
import type { Chain, Lookup, SymbolDefinition } from "../extract/facts.js";
import { Files, indexFile } from "../extract/files.js";
import { type Language, SELF, SUPER } from "../extract/language.js";
import { LANGUAGES } from "../extract/languages/index.js";
import { memoized } from "../memoized.js";
import { type GraphEdge, type GraphNode, type GraphView, nodeId } from "../model.js";

/** A class or a method, and whether a guess lies on the way to it. */
export interface Relative {
  node: GraphNode;
  guess: boolean;
}

/**
 * Which methods override or implement which. It is worked out from the `inherits` edges when asked, and not stored,
 * because one changed class can alter the answer for every file below it.
 */
export class Overrides {
  private readonly node = memoized((id: string) => this.view.node(id));
  private readonly named = memoized((name: string) => this.view.named(name));
  private readonly facts = memoized((path: string) => this.view.facts(path));
  private readonly bases = memoized((id: string) => this.linked(id, "to"));
  private readonly subclasses = memoized((id: string) => this.linked(id, "from"));
  private readonly lookup: Lookup = {
    facts: this.facts,
    definers: (name) => [...new Set(this.named(name).map(({ path }) => path))],
  };

  constructor(private readonly view: GraphView) {}

  /** The methods that this one overrides or implements, nearest first. */
  above(method: GraphNode): Relative[] {
    if (!this.takesPart(method)) return [];
    const found = this.receivers(method).flatMap(({ node, guess }) => {
      const base = this.member(node, method.name);
      return base && base.id !== method.id && this.isVirtual(base, node) ? { node: base, guess } : [];
    });
    return unique(found);
  }

  /** The methods that override or implement this one. */
  below(method: GraphNode): Relative[] {
    if (!this.takesPart(method)) return [];
    const owner = this.ownerOf(method);
    if (!owner) return [];
    const candidates = this.languageOf(method)?.structural
      ? this.named(method.name).filter(() => owner.kind === "type")
      : reach(owner, this.subclasses).flatMap(({ node }) => this.inherited(node, method.name) ?? []);
    return [...new Set(candidates)].flatMap((node) => {
      const base = this.above(node).find((each) => each.node.id === method.id);
      return base ? { node, guess: base.guess } : [];
    });
  }

  /**
   * The line at which a caller of `base` can reach `method`, which overrides it. Undefined if it only calls the base's
   * own code, as `super.save()` does, or calls it on a class that `method` does not belong to, such as a sibling.
   */
  lineOfCall(caller: GraphNode, edge: GraphEdge, method: GraphNode): number | undefined {
    const receivers = new Set(this.receivers(method).map(({ node }) => node.id));
    const calls = (this.facts(caller.path)?.calls ?? []).filter(
      ({ from, callee }) => lastOf(callee) === method.name && this.enclosing(caller.path, from) === caller.qualified,
    );
    return calls.find(({ from, callee }) => {
      const receiver = parentOf(callee) || SELF;
      if (receiver === SUPER || receiver === `${SUPER}.()`) return false;
      const value = this.evaluate(receiver, caller.path, from);
      const type = value && this.classOf(value.node);
      if (!type) return this.evaluate(callee, caller.path, from)?.node.id === edge.to || edge.guess;
      // `Base.save(self)` and `Base::save()` name the code to run. Rust's `Trait::save(x)` does not.
      if (lastOf(receiver) === type.name && !value.isInstance && type.kind === "class") return false;
      return receivers.has(type.id);
    })?.line;
  }

  /** The types through which a call can arrive at this method. */
  private receivers(method: GraphNode): Relative[] {
    const owner = this.ownerOf(method);
    if (!owner) return [];
    if (this.languageOf(method)?.structural) return this.interfacesOf(owner, method.name);
    // A subclass can implement one base's method with what it inherits from another.
    const heirs = reach(owner, this.subclasses).filter(
      ({ node }) => this.bases(node.id).length > 1 && this.inherited(node, method.name)?.id === method.id,
    );
    const all = [{ node: owner, guess: false }, ...heirs].flatMap((heir) =>
      reach(heir.node, this.bases).map(({ node, guess }) => ({ node, guess: guess || heir.guess })),
    );
    // What a method hides, it does not override, and nor do those below it.
    const hidden = new Set(
      reach(owner, this.bases)
        .filter(({ node }) => this.definitionOf(this.member(node, method.name))?.dispatch === "hides")
        .slice(0, 1)
        .flatMap(({ node }) => this.hiddenBy(node)),
    );
    return unique(all).filter(({ node }) => !hidden.has(node.id));
  }

  /** The ids of a class's bases, but for the interfaces that it lists itself. */
  private hiddenBy(type: GraphNode): string[] {
    const listed = reach(type, (id) => this.bases(id).filter(({ node }) => node.kind === "type"));
    const ids = reach(type, this.bases).map(({ node }) => node.id);
    return ids.filter((id) => !listed.some(({ node }) => node.id === id));
  }

  /** The interfaces with this method, all of whose methods the type has. Only names are compared, so each is a guess. */
  private interfacesOf(type: GraphNode, name: string): Relative[] {
    if (this.isInterface(type)) return [];
    return this.named(name)
      .flatMap((method) => (this.languageOf(method)?.structural && this.ownerOf(method)) || [])
      .filter((owner) => this.isInterface(owner))
      .flatMap((owner) => reach(owner, this.subclasses))
      .filter(({ node }) => this.isInterface(node))
      .filter(({ node }) => this.methodsOf(node).every((method) => this.inherited(type, method.name)))
      .map(({ node }) => ({ node, guess: true }));
  }

  private isInterface({ kind, signature }: GraphNode): boolean {
    return kind === "type" && /^\S+(\[.*\])? interface\b/.test(signature);
  }

  private methodsOf(type: GraphNode): GraphNode[] {
    return reach(type, this.bases).flatMap(({ node }) =>
      this.view
        .nodesIn(node.path)
        .filter((each) => each.kind === "method" && parentOf(each.qualified) === node.qualified),
    );
  }

  private takesPart(method: GraphNode): boolean {
    return method.kind === "method" && this.definitionOf(method)?.dispatch !== "fixed";
  }

  private isVirtual(method: GraphNode, owner: GraphNode): boolean {
    if (!this.takesPart(method)) return false;
    if (!this.languageOf(method)?.virtuals) return true;
    return reach(owner, this.bases).some(({ node }) => this.definitionOf(node)?.virtuals?.includes(method.name));
  }

  /** The classes at the other end of a class's `inherits` edges. */
  private linked(id: string, end: "from" | "to"): Relative[] {
    const type = this.node(id);
    if (!type) return [];
    const edges = this.partsOf(type).flatMap((part) =>
      end === "to" ? this.view.edgesFrom(part.id) : this.view.edgesTo(part.id),
    );
    const found = edges.flatMap((edge) => {
      const other = edge.kind === "inherits" ? this.node(edge[end]) : undefined;
      const node = other && (other.kind === "method" ? this.ownerOf(other) : this.classOf(other));
      return node ? { node, guess: edge.guess } : [];
    });
    return unique(found);
  }

  /** A class that is reopened, or declared in parts, is known by its first part. */
  private classOf(node: GraphNode): GraphNode | undefined {
    return node.kind === "class" || node.kind === "type" ? this.partsOf(node)[0] : undefined;
  }

  private partsOf(type: GraphNode): GraphNode[] {
    const language = this.languageOf(type);
    if (!language?.reopens) return [type];
    const namespace = this.facts(type.path)?.namespace;
    return this.named(type.qualified).filter(
      (part) =>
        part.qualified === type.qualified &&
        part.kind === type.kind &&
        this.languageOf(part) === language &&
        this.facts(part.path)?.namespace === namespace,
    );
  }

  /** A method of a type that is defined elsewhere, or outside the repository, may carry the bases itself. */
  private ownerOf(method: GraphNode): GraphNode | undefined {
    if (this.definitionOf(method)?.bases) return method;
    const owner = this.evaluate(SELF, method.path, method.qualified)?.node;
    return owner && this.classOf(owner);
  }

  /** The method that the class itself defines. */
  private member(type: GraphNode, name: string): GraphNode | undefined {
    if (type.kind === "method") return type.name === name ? type : undefined;
    const qualified = qualify(type.qualified, name);
    const here = this.node(nodeId(type.path, qualified));
    if (here || !this.languageOf(type)?.openClasses) return here;
    return this.named(name).find((each) => each.qualified === qualified && this.ownerOf(each)?.id === type.id);
  }

  /** The method that the class has, be it its own or a base's. */
  private inherited(type: GraphNode, name: string): GraphNode | undefined {
    const own = this.member(type, name);
    return own || type.kind === "method" ? own : this.evaluate(`${SELF}.${name}`, type.path, type.qualified)?.node;
  }

  private evaluate(chain: Chain, path: string, scope: string): { node: GraphNode; isInstance: boolean } | undefined {
    const facts = this.facts(path);
    if (!facts) return undefined;
    const file = indexFile(path, facts);
    const value = new Evaluation(new Files(file, this.lookup)).chain(chain, file, scope);
    const node = "file" in value ? this.node(nodeId(value.file.path, value.qualified)) : undefined;
    return node && { node, isInstance: value.is === "instance" };
  }

  private enclosing(path: string, qualified: string): string {
    return !qualified || this.node(nodeId(path, qualified)) ? qualified : this.enclosing(path, parentOf(qualified));
  }

  private definitionOf(node: GraphNode | undefined): SymbolDefinition | undefined {
    const facts = node && this.facts(node.path);
    return facts && indexFile(node.path, facts).definitions.get(node.qualified);
  }

  private languageOf({ path }: GraphNode): Language | undefined {
    const facts = this.facts(path);
    return facts && LANGUAGES[facts.language];
  }
}

/** The class, then all that `next` leads to, nearest first. */
function reach(start: GraphNode, next: (id: string) => Relative[]): Relative[] {
  const found = new Map([[start.id, { node: start, guess: false }]]);
  for (const [id, from] of found) {
    for (const { node, guess } of next(id))
      if (!found.has(node.id)) found.set(node.id, { node, guess: guess || from.guess });
  }
  return [...found.values()];
}

function unique(relatives: Relative[]): Relative[] {
  const seen = new Set<string>();
  return relatives.filter(({ node }) => !seen.has(node.id) && seen.add(node.id));
}
