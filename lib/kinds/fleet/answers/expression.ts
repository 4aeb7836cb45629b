// Evaluates a formula, in LaTeX or as typed. What it does not know, or could read in two ways, is `Unreadable`.
// It runs in the workflow, so its work is bounded. Compute Engine, the library for this, takes `east` for `seat` and
// 10⁻¹¹ for its negative, and can hang.
import { decimal, ratio, Unreadable } from "./ratio.js";
import { exactly, MINUS_ONE, over, plus, power, root, roughly, type Scalar, times } from "./scalar.js";

/** `shape` is a pair of brackets, or `list`, `set`, `union`, `matrix`, `row`, `=`, `∞` or `-∞`. */
interface Compound {
  shape: string;
  items: Value[];
}

export type Value = Scalar | Compound;

const FUNCTIONS = new Map<string, (x: number) => number>([
  ["sin", Math.sin],
  ["cos", Math.cos],
  ["tan", Math.tan],
  ["cot", (x) => 1 / Math.tan(x)],
  ["sec", (x) => 1 / Math.cos(x)],
  ["csc", (x) => 1 / Math.sin(x)],
  ["exp", Math.exp],
]);
const CONSTANTS = new Map(Object.entries({ π: roughly(Math.PI), e: roughly(Math.E), i: roughly(0, 1) }));
const SPELLINGS = new Map(
  Object.entries({ pi: "π", inf: "∞", infinity: "∞", sqrt: "√", "**": "^", "×": "*", "·": "*", "÷": "/", U: "∪" }),
);
const TOKEN = /\\(?:begin|end)\{[pb]matrix\}|\\?[a-zA-Z]+(?:_\w)?|\\.|(?:\d*\.)?\d+(?:e[-+]?\d+)?|\*\*|\S/g;
const NUMBER = /^\.?\d/;
const VARIABLE = /^(?:[a-zA-Zα-ω](?:_\w)?|\\(?:alpha|beta|gamma|theta|lambda|phi|omega))$/;
const MAX_TOKENS = 300;

export function tokensOf(text: string): string[] {
  const tokens = (text.match(TOKEN) ?? []).flatMap((token) => {
    const name = token.replace(/^\\(?=[a-z])/, "");
    if (FUNCTIONS.has(name) || name === "ln") return name;
    // Two letters may be a product. Three are a word, or "east" would equal "seat".
    return SPELLINGS.get(name) ?? (/^[a-zA-Z]{2}$/.test(token) ? [...token] : token);
  });
  if (tokens.length > MAX_TOKENS) throw new Unreadable();
  return tokens;
}

export function isVariable(token: string): boolean {
  return VARIABLE.test(token) && !CONSTANTS.has(token);
}

export function isCompound(value: Value): value is Compound {
  return "shape" in value;
}

function scalar(value: Value): Scalar {
  if (isCompound(value)) throw new Unreadable();
  return value;
}

function negated(value: Value): Value {
  return isCompound(value) && value.shape === "∞" ? { shape: "-∞", items: [] } : times(MINUS_ONE, scalar(value));
}

export function evaluate(tokens: readonly string[], variable: (name: string) => Scalar): Value {
  let at = 0;
  const next = (): string => tokens[at] ?? "";
  const take = (...wanted: string[]): string | undefined => (wanted.includes(next()) ? tokens[at++] : undefined);
  const expect = (...wanted: string[]): string => take(...wanted) ?? fail();
  const fail = (): never => {
    throw new Unreadable();
  };

  function separated(separator: string, item: () => Value): Value[] {
    const items = [item()];
    while (take(separator)) items.push(item());
    return items;
  }

  function joined(shape: string, separator: string, item: () => Value): Value {
    const items = separated(separator, item);
    return items.length > 1 ? { shape, items } : (items[0] as Value);
  }

  function equation(): Value {
    return joined("=", "=", () => joined("union", "∪", terms));
  }

  function terms(): Value {
    let value = factors();
    while (next() === "+" || next() === "-") value = plus(scalar(value), scalar(factors()));
    return value;
  }

  function factors(): Value {
    let value = signed(adjacent);
    for (let sign = take("*", "/"); sign; sign = take("*", "/")) {
      // A divisor is one factor, so 1/2x, which has two readings, is left with its x unread.
      const other = scalar(signed(sign === "/" ? powers : adjacent));
      value = (sign === "/" ? over : times)(scalar(value), other);
    }
    return value;
  }

  function signed(item: () => Value): Value {
    const sign = take("+", "-");
    if (!sign) return item();
    return sign === "-" ? negated(signed(item)) : signed(item);
  }

  function adjacent(stopAtFunction = false): Value {
    let value = powers();
    for (;;) {
      const token = next();
      const isFunction = FUNCTIONS.has(token) || token === "ln";
      if (isFunction ? stopAtFunction : !VARIABLE.test(token) && !["(", "√", "\\frac"].includes(token)) return value;
      const before = tokens[at - 1] ?? "";
      // f(x) is no product, and 1\frac{1}{2} may be none.
      if (token === "(" && /^[fghA-Z]$/.test(before)) fail();
      if (token === "\\frac" && /^\d+ \\frac \{ \d+ \} \{ \d+ \}$/.test(tokens.slice(at - 1, at + 7).join(" "))) fail();
      value = times(scalar(value), scalar(powers()));
    }
  }

  function powers(): Value {
    const base = atom();
    return take("^") ? power(scalar(base), scalar(signed(() => argument(powers)))) : base;
  }

  /** Braces group here. Anywhere else they make a set. */
  function argument(otherwise: () => Value): Value {
    if (!take("{")) return otherwise();
    const value = terms();
    expect("}");
    return value;
  }

  function atom(): Value {
    const token = tokens[at++] ?? "";
    if (NUMBER.test(token)) return exactly(decimal(token));
    if (VARIABLE.test(token)) return CONSTANTS.get(token) ?? variable(token);
    if (token === "∞") return { shape: token, items: [] };
    if (token === "\\frac") return over(scalar(argument(atom)), scalar(argument(atom)));
    if (token === "√") {
      let degree = exactly(ratio(2n));
      if (take("[")) {
        degree = scalar(terms());
        expect("]");
      }
      return root(scalar(argument(atom)), degree);
    }
    if (token === "(" || token === "[") {
      const items = separated(",", equation);
      const shape = token + expect(")", "]");
      return items.length === 1 && shape === "()" ? (items[0] as Value) : { shape, items };
    }
    if (token === "\\{" || token === "{") {
      const items = separated(",", equation);
      expect("\\}", "}");
      return { shape: "set", items };
    }
    return token.startsWith("\\begin") ? matrix(token.replace("begin", "end")) : applied(token);
  }

  /** A single column is a vector, and so the same as a tuple. */
  function matrix(end: string): Value {
    const items = separated("\\\\", () => joined("row", "&", terms));
    expect(end);
    return { shape: items.some(isCompound) ? "matrix" : "()", items };
  }

  function applied(name: string): Value {
    const apply = FUNCTIONS.get(name);
    if (!apply && name !== "ln") fail();
    const { re, im } = scalar(argument(() => (next() === "(" ? atom() : adjacent(true))));
    if (apply) return im === 0 ? roughly(apply(re)) : fail();
    return roughly(Math.log(Math.hypot(re, im)), Math.atan2(im, re));
  }

  const value = joined("list", ",", equation);
  return at === tokens.length ? value : fail();
}
