import type { Node } from "web-tree-sitter";
import type { Chain } from "./facts.js";
import { CALL, type Language, UNKNOWN } from "./language.js";

const MAX_DEPTH = 12;
const NAME = /^[\p{L}_$#@][\p{L}\p{N}_$]*[?!]?$/u;
const DOTTED = /^[A-Za-z_$][\w$]*(\.[A-Za-z_$][\w$]*)*$/;
const TYPE_NOISE =
  /^(:|->|(any|some) (?=\w))|!$|["*&?]|'\w+ (?!\|)|'|\b(const|mut|dyn|impl|struct|readonly)\s|\|\s*(null|undefined|None)\b|\b(null|undefined|None)\s*\|/g;
/** Types whose members are, for a caller, those of their first argument. */
const WRAPPER = /^(?:\w+(?:\.|::))*(?:Promise|Readonly|Optional|Task|Box|Rc|Arc|unique_ptr|shared_ptr)[<[](.*)[>\]]$/s;
const TYPE_NAME = /^\\?([\p{L}\p{N}_$]+(?:(?:\.|::|\\)[\p{L}\p{N}_$]+)*)(?:<.*>|\[.+\])?$/su;

/** Reduces the expressions and types of one file to chains. */
export class Chains {
  constructor(
    private readonly language: Language,
    private readonly source: string,
  ) {}

  text(node: Node): string {
    return this.source.slice(node.startIndex, node.endIndex);
  }

  of(node: Node): Chain {
    return this.finish(this.walk(node, 0));
  }

  callee(node: Node, receiver?: Node | null): Chain {
    const chain = receiver ? `${this.walk(receiver, 0)}.${this.walk(node, 0)}` : this.walk(node, 0);
    return this.finish(chain, true);
  }

  /** The class or interface that a type names. A union, an array or a function type is unknown. */
  named(node: Node): Chain {
    let type = this.text(node).replace(TYPE_NOISE, "").trim();
    for (let depth = 0; depth < 3; depth++) type = WRAPPER.exec(type)?.[1]?.trim() ?? type;
    const name = TYPE_NAME.exec(type)?.[1];
    return name && !type.includes("> |") ? this.finish(name.replace(/::|\\/g, ".")) : UNKNOWN;
  }

  instance(type: Node): Chain {
    const name = this.named(type);
    return name === UNKNOWN ? name : `${name}.${CALL}`;
  }

  private finish(chain: Chain, called = false): Chain {
    const { keywords, rewrite } = this.language;
    const root = chainRoot(chain);
    const plain = keywords && Object.hasOwn(keywords, root) ? keywords[root] + chain.slice(root.length) : chain;
    return rewrite?.(plain, called) ?? plain;
  }

  private walk(node: Node, depth: number): Chain {
    // Each access to a node crosses into WebAssembly, and most expressions are simple enough to need only their text.
    const text = this.text(node);
    if (DOTTED.test(text) || (this.language.names ?? NAME).test(text)) return text.replaceAll("::", ".");
    const steps = this.language.steps[node.type];
    if (!steps || depth > MAX_DEPTH) return UNKNOWN;
    const parts = steps.flatMap((step) => {
      if (step === CALL) return CALL;
      const child =
        typeof step === "string"
          ? node.childForFieldName(step)
          : step < 0
            ? node.lastNamedChild
            : node.namedChild(step);
      return child ? this.walk(child, depth + 1) : [];
    });
    return parts.join(".") || UNKNOWN;
  }
}

export function chainRoot(chain: Chain): string {
  const dot = chain.indexOf(".");
  return dot < 0 ? chain : chain.slice(0, dot);
}

/** `Ledger` for `Ledger.post`, and "" for `Ledger`. */
export function parentOf(qualified: string): string {
  return qualified.slice(0, Math.max(0, qualified.lastIndexOf(".")));
}

export function lastOf(chain: Chain): string {
  return chain.slice(chain.lastIndexOf(".") + 1);
}

export function qualify(parent: string, name: string): string {
  return parent ? `${parent}.${name}` : name;
}
