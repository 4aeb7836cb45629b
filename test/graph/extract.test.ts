import { expect, test, vi } from "vitest";
import { MAX_SOURCE_BYTES } from "../../dist/lib/graph/extract/facts.js";
import { resolveFile } from "../../dist/lib/graph/extract/resolve.js";
import { edgesOf, factsOf, lookupIn } from "../support/edges.js";

/** In each project the edges are those that leave the last file, apart from `contains`. A guess ends in `?`. */
const PROJECTS = {
  TypeScript: {
    files: {
      "lib/base.ts": "export class Base { save() {} audit() {} }\nexport default function make(): Base {}",
      "lib/sum.ts": "export const sum = () => 0;\nexport function hidden() {}\nexport class Tax { rate() {} }",
      "lib/index.ts": `export * from "./base.js"; export { sum as total, hidden, Tax } from "./sum";`,
      "app.ts": `import { Base, total as add, hidden, Tax } from "./lib"; import make from "./lib/base.js";
        import * as lib from "./lib/index.js"; import fs from "node:fs";
        class Ledger extends Base {
          constructor(private tax: Tax) { super(); }
          post(hidden, other) { this.save(); add(); hidden(); other.audit(); this.tax.rate(); }
        }
        function main() { const ledger = new Ledger(); ledger.post(); make().save(); lib.hidden(); fs.audit(); }`,
    },
    edges: [
      "imports lib/index.ts",
      "imports lib/base.ts",
      "Ledger inherits lib/base.ts Base",
      "Ledger.post calls lib/base.ts Base.save",
      "Ledger.post calls lib/sum.ts sum",
      "Ledger.post calls lib/base.ts Base.audit ?",
      "Ledger.post calls lib/sum.ts Tax.rate",
      "main calls app.ts Ledger",
      "main calls app.ts Ledger.post",
      "main calls lib/base.ts make",
      "main calls lib/base.ts Base.save",
      "main calls lib/sum.ts hidden",
    ],
  },
  TSX: {
    files: {
      "src/ui/row.tsx": "export const Row = () => <tr />;",
      "packages/money/index.ts": "export function round() {}",
      "src/page.tsx": `import { Row } from "@/ui/row"; import { round } from "@shop/money";
        export function Page() { return <div><Row n={round()} /></div>; }`,
    },
    edges: [
      "imports src/ui/row.tsx",
      "imports packages/money/index.ts ?",
      "Page calls src/ui/row.tsx Row",
      "Page calls packages/money/index.ts round ?",
    ],
  },
  JavaScript: {
    files: {
      "a.js": "class Base { save() {} }\nmodule.exports = Base;",
      "b.js": "exports.sum = function () {};",
      "c.js": `const Base = require("./a"); const { sum } = require("./b");
        class Ledger extends Base { post = () => { super.save(); sum(); } }`,
    },
    edges: [
      "imports a.js",
      "imports b.js",
      "Ledger inherits a.js Base",
      "Ledger.post calls a.js Base.save",
      "Ledger.post calls b.js sum",
    ],
  },
  Python: {
    files: {
      "shop/__init__.py": "from .base import Base as Model",
      "shop/base.py": "class Base:\n  def save(self): pass\n  def audit(self): pass",
      "shop/json.py": "def dumps(): pass",
      "shop/tax.py": "class Tax:\n  def rate(self): pass\ndef vat(): pass",
      "shop/ledger.py": `import json, shop.tax
from shop import Model
from . import tax as t
class Ledger(Model):
  def __init__(self):
    self.tax = t.Tax()
  def save(self, other):
    super().save(); self.tax.rate(); json.dumps(); other.audit(); shop.tax.vat()
def main(vat):
  ledger = Ledger()
  ledger.save(); ledger.audit(); vat()`,
    },
    edges: [
      "imports shop/__init__.py",
      "imports shop/tax.py",
      "Ledger inherits shop/base.py Base",
      "Ledger.__init__ calls shop/tax.py Tax",
      "Ledger.save calls shop/base.py Base.save",
      "Ledger.save calls shop/tax.py Tax.rate",
      "Ledger.save calls shop/base.py Base.audit ?",
      "Ledger.save calls shop/tax.py vat",
      "main calls shop/ledger.py Ledger",
      "main calls shop/ledger.py Ledger.save",
      "main calls shop/base.py Base.audit",
    ],
  },
  Go: {
    files: {
      "store/db.go": "package store\ntype DB struct{}\nfunc Open() (*DB, error) { return nil, nil }\n",
      "store/save.go": "package store\nfunc (d *DB) Save() {}\n",
      "sum.go": "package main\nfunc sum() {}\n",
      "main.go": `package main
        import "example.com/shop/store"
        type Ledger struct { store.DB }
        func (l *Ledger) Post() { l.Save(); sum() }
        func main() { db, _ := store.Open(); db.Save() }\n`,
    },
    edges: [
      "imports store/db.go",
      "Ledger inherits store/db.go DB",
      "Ledger.Post calls store/save.go DB.Save",
      "Ledger.Post calls sum.go sum",
      "main calls store/db.go Open",
      "main calls store/save.go DB.Save",
    ],
  },
  "TypeScript with variance, overloads and wrapped functions": {
    files: {
      "core.ts": `export interface Box<in out A> { open(): A }
        export const map: {
          <A>(f: A): Box<A>
          /** With the box first. */
          <A, B>(box: Box<A>, f: B): Box<B>
        } = dual(2, (box, f) => box)`,
      "api.ts": `import * as core from "./core.js"\nexport const map: { (f: unknown): void } = core.map`,
      "app.ts": `import { map } from "./api.js"\nconst Page = React.memo(() => map(1))`,
    },
    edges: ["imports api.ts", "Page calls core.ts map"],
  },
  "C++ with attribute macros": {
    files: {
      "log.h": "#define LOG_API\nclass LOG_API Log { public: LOG_INLINE void flush() LOG_NOEXCEPT {} };",
      "main.cc": `#include "log.h"\nvoid stop(Log &log) { log.flush(); }`,
    },
    edges: ["imports log.h", "stop calls log.h Log.flush"],
  },
  "Rust in a workspace": {
    files: {
      "crates/tax-rules/src/lib.rs": "pub fn rate() {}",
      "crates/app/src/main.rs": "mod store; mod pay;",
      "crates/app/src/store.rs": "pub fn save() {}",
      "crates/app/src/pay.rs": "use tax_rules::rate; use store::save; fn pay() { rate(); save(); }",
    },
    edges: [
      "imports crates/tax-rules/src/lib.rs",
      "imports crates/app/src/store.rs",
      "pay calls crates/tax-rules/src/lib.rs rate",
      "pay calls crates/app/src/store.rs save",
    ],
  },
  Rust: {
    files: {
      "src/lib.rs": "mod store; mod ledger; pub fn sum() {}",
      "src/store/mod.rs":
        "pub struct Db; impl Db { pub fn new() -> Self { Db } pub fn save(&self) {} } pub trait Audit { fn audit(&self) {} }",
      "src/ledger.rs": `use crate::store::{Audit, Db as Store};
        struct Ledger; impl Audit for Ledger {}
        impl Ledger { fn post(&self) { let db = Store::new(); db.save(); self.audit(); super::sum(); } }`,
    },
    edges: [
      "imports src/store/mod.rs",
      "Ledger inherits src/store/mod.rs Audit",
      "Ledger.post calls src/store/mod.rs Db.new",
      "Ledger.post calls src/store/mod.rs Db.save",
      "Ledger.post calls src/store/mod.rs Audit.audit",
      "Ledger.post calls src/lib.rs sum",
    ],
  },
  Java: {
    files: {
      "a/Tax.java": "package shop.tax; public class Tax { public int rate() { return 0; } }",
      "b/Tax.java": "package other; public class Tax { public int rate() { return 0; } }",
      "Base.java": "package shop; class Base { void save() {} }",
      "Ledger.java":
        "package shop; import shop.tax.Tax; class Ledger extends Base { Tax tax = new Tax(); void post() { save(); tax.rate(); } }",
    },
    edges: [
      "imports a/Tax.java",
      "Ledger inherits Base.java Base",
      "Ledger calls a/Tax.java Tax",
      "Ledger.post calls Base.java Base.save",
      "Ledger.post calls a/Tax.java Tax.rate",
    ],
  },
  C: {
    files: {
      "include/sum.h": "int *sum(int n);",
      "other.c": "static void tidy(void) {}",
      "sum.c": "int *sum(int n) { return 0; }",
      "main.c": `#include "sum.h"\nstatic void tidy(void) {}\nint main(void) { int new = 1, class = 2; sum(new); tidy(); }`,
    },
    edges: ["imports include/sum.h", "main calls sum.c sum", "main calls main.c tidy"],
  },
  "C++": {
    files: {
      "base.hpp": "namespace shop { class Base { public: void save(); }; struct Tax { int rate() { return 0; } }; }",
      "base.cpp": `#include "base.hpp"\nvoid Base::save() {}`,
      "ledger.cpp": `#include "base.hpp"\nclass Ledger : public Base { void post(const Tax &tax); };
        void Ledger::post(const Tax &tax) { save(); tax.rate(); }`,
    },
    edges: [
      "imports base.hpp",
      "Ledger inherits base.hpp Base",
      "Ledger.post calls base.cpp Base.save",
      "Ledger.post calls base.hpp Tax.rate",
    ],
  },
  "C#": {
    files: {
      "Tax.cs": "namespace Money { public class Tax { public int Rate() => 0; } }",
      "Base.cs": "namespace Shop; class Base { public void Save() {} }",
      "Ledger.cs":
        "using Money; namespace Shop.Books; class Ledger : Base { void Post() { var tax = new Tax(); tax.Rate(); Save(); } }",
    },
    edges: [
      "imports Tax.cs",
      "Ledger inherits Base.cs Base",
      "Ledger.Post calls Tax.cs Tax",
      "Ledger.Post calls Tax.cs Tax.Rate",
      "Ledger.Post calls Base.cs Base.Save",
    ],
  },
  Ruby: {
    files: {
      "lib/base.rb": "module Shop\n class Base\n def save; end\n end\nend",
      "lib/tax.rb": "class Tax\n def rate; end\nend",
      "lib/ledger.rb": `require_relative "base"\nmodule Shop\n class Ledger < Base\n def post\n tax = Tax.new\n tax.rate\n save\n end\n end\nend`,
    },
    edges: [
      "imports lib/base.rb",
      "Shop.Ledger inherits lib/base.rb Shop.Base",
      "Shop.Ledger.post calls lib/tax.rb Tax",
      "Shop.Ledger.post calls lib/tax.rb Tax.rate",
      "Shop.Ledger.post calls lib/base.rb Shop.Base.save",
    ],
  },
  PHP: {
    files: {
      "Tax.php": "<?php namespace Shop\\Money; class Tax { function rate() {} }",
      "Base.php": "<?php namespace Shop; class Base { function save() {} }",
      "Ledger.php":
        "<?php namespace Shop; use Shop\\Money\\Tax as Vat; class Ledger extends Base { function post() { $tax = new Vat(); $tax->rate(); $this->save(); } }",
    },
    edges: [
      "imports Tax.php",
      "Ledger inherits Base.php Base",
      "Ledger.post calls Tax.php Tax",
      "Ledger.post calls Tax.php Tax.rate",
      "Ledger.post calls Base.php Base.save",
    ],
  },
  Kotlin: {
    files: {
      "base/Base.kt": `package shop.base
        open class Base { open fun save() {} }
        interface Audited { fun audit() }
        class Tax
        internal constructor(n: Int) {
          fun rate(): Int = 1
          companion object { fun make(): Tax = Tax(1) }
        }
        fun sum() = 0`,
      "base/Old.java": "package shop.base; public class Old { public static void run() {} }",
      "more/More.kt": "package shop.more\nimport shop.base.Tax\nfun Tax.doubled() = rate() * 2\n",
      "Near.kt": "package shop\nobject Near { infix fun near(n: Int) {} }\n",
      "Ledger.kt": `package shop
        import shop.base.*
        import shop.base.sum as total
        import shop.base.Old.run
        import shop.more.doubled
        class Ledger(private val tax: Tax?) : Base(), Audited {
          override fun save() { super.save(); tax!!.rate(); total(); run() }
          override fun audit() { listOf(1).forEach { sum -> sum(); Near near 1 } }
        }
        fun main() { val ledger = Ledger(null); ledger.audit(); Tax.make().doubled() }`,
    },
    edges: [
      "imports base/Base.kt",
      "imports base/Old.java",
      "imports more/More.kt",
      "Ledger inherits base/Base.kt Base",
      "Ledger inherits base/Base.kt Audited",
      "Ledger.save calls base/Base.kt Base.save",
      "Ledger.save calls base/Base.kt Tax.rate",
      "Ledger.save calls base/Base.kt sum",
      "Ledger.save calls base/Old.java Old.run",
      "Ledger.audit calls Near.kt Near.near",
      "main calls Ledger.kt Ledger",
      "main calls Ledger.kt Ledger.audit",
      "main calls base/Base.kt Tax.make",
      "main calls more/More.kt Tax.doubled",
    ],
  },
  Scala: {
    files: {
      "Base.scala": `package shop.base
trait Base { def save(): Unit = (); def ::(n: Int) = n }
def unit(x: Any) = x match { case (a, (), b) => a }
class Tax { def rate: Int = 1; def plus(n: Int) = n }
object Tax { def make(): Tax = new Tax; def vat(a: Int)(b: Int) = a }`,
      "package.scala": "package shop\npackage object tools { def tidy() = () }",
      "Sum.scala": "package shop\ndef sum() = 0\nextension (tax: base.Tax) def doubled() = 2",
      "Ledger.scala": `package shop
package books
import shop.base.{Base => Model, Tax}, Tax._
class Ledger(tax: Tax) extends Model:
  override def save(): Unit =
    super.save()
    vat(tax.rate)(sum())
    shop.tools.tidy()
def main(other: Any) =
  val ledger = new Ledger(null)
  ledger.save()
  make() plus 1
  List(1).map(sum => sum())
  other.doubled()`,
    },
    edges: [
      "imports Base.scala",
      "imports Sum.scala",
      "Ledger inherits Base.scala Base",
      "Ledger.save calls Base.scala Base.save",
      "Ledger.save calls Base.scala Tax.vat",
      "Ledger.save calls Base.scala Tax.rate",
      "Ledger.save calls Sum.scala sum",
      "Ledger.save calls package.scala tidy",
      "main calls Ledger.scala Ledger",
      "main calls Ledger.scala Ledger.save",
      "main calls Base.scala Tax.make",
      "main calls Base.scala Tax.plus",
      "main calls Sum.scala Tax.doubled ?",
    ],
  },
  Swift: {
    files: {
      "Sources/Core/Base.swift": `open class Base { init() {}
          func save() {} }
        public protocol Audited { func audit() }
        public struct Tax { struct Band {}
          static func make() -> Tax { Tax() }
          func rate() -> Int { 1 } }`,
      "Sources/Core/More.swift": "extension Tax.Band { func width() {} }\nextension Audited { func log() {} }",
      "Sources/Other/Sum.swift": "func sum() {}",
      "Sources/App/Sum.swift": "func sum() {}",
      "Sources/App/Ledger.swift": `import Core
        class Ledger: Base, Audited {
          let tax: Tax?
          var total: Int { 1 + tax!.rate() }
          #if DEBUG
          init(tax: Tax) { super.init(); self.tax = .make() }
          #endif
          func audit(of band: Tax.Band, sum: [Int]) { save(); log(); band.width(); sum[0] }
        }
        func main() async { guard let ledger = try? await Ledger() else { return }; ledger.audit { sum() } }`,
    },
    edges: [
      "imports Sources/Core/Base.swift",
      "Ledger inherits Sources/Core/Base.swift Base",
      "Ledger inherits Sources/Core/Base.swift Audited",
      "Ledger.total calls Sources/Core/Base.swift Tax.rate",
      "Ledger.init calls Sources/Core/Base.swift Base.init",
      "Ledger.init calls Sources/Core/Base.swift Tax.make ?",
      "Ledger.audit calls Sources/Core/Base.swift Base.save",
      "Ledger.audit calls Sources/Core/More.swift Audited.log",
      "Ledger.audit calls Sources/Core/More.swift Tax.Band.width",
      "main calls Sources/App/Ledger.swift Ledger",
      "main calls Sources/App/Ledger.swift Ledger.audit",
      "main calls Sources/App/Sum.swift sum",
    ],
  },
  Bash: {
    files: {
      "bin/lib.sh": "log-line() { echo $1; }",
      "other.sh": "tidy() { :; }",
      "bin/run.sh": `source "$(dirname "$0")/lib.sh"\nmain() { case $1 in a) log-line hi;; esac; [[ $1 == b* ]] && tidy; }\nmain`,
    },
    edges: [
      "imports bin/lib.sh",
      "main calls bin/lib.sh log-line",
      "main calls other.sh tidy ?",
      "calls bin/run.sh main",
    ],
  },
};

test.each(Object.entries(PROJECTS))("%s resolves through imports and scope", async (_name, { files, edges }) => {
  const last = Object.keys(files).at(-1);
  const found = (await edgesOf(files))
    .filter((edge) => edge.path === last && edge.relation !== "contains")
    .map((edge) => [edge.from, edge.relation, edge.toPath, edge.to, edge.guess && "?"].filter(Boolean).join(" "));
  expect(found.sort()).toEqual(edges.toSorted());
  expect([...(await factsOf(files)).values()].filter((facts) => facts.problem)).toEqual([]);
});

test("a file's edges change only with the paths and names that it reports, and not with the order of files", async () => {
  for (const { files } of Object.values(PROJECTS)) {
    const facts = await factsOf(files);
    const whole = lookupIn(facts);
    for (const [path, own] of facts) {
      const { edges, paths, names } = resolveFile(path, own, whole);
      const narrow = {
        facts: (other) => (paths.includes(other) ? facts.get(other) : undefined),
        definers: (name) => (names.includes(name) ? whole.definers(name).reverse() : []),
      };
      expect(resolveFile(path, own, narrow).edges).toEqual(edges);
    }
  }
});

const SOURCE = `export class Café {\n  post(\n    a: number,\n  ): void {\n  }\n  private tidy() {}\n}\ntype Id = string;\n`;

test("Kotlin, Scala and Swift each say what is public, and what cannot be overridden", async () => {
  const facts = await factsOf({
    "a.kt": "data class A(\n  val n: Int,\n) {\n  @Test\n  private fun f() {}\n}\ninternal fun A.g() = 1\n",
    "a.scala": "trait A {\n  def ::(n: Int): A\n  private def f = 1\n}\n",
    "a.swift": "protocol P { func f() }\npublic extension A {\n  static func ..< (a: A) {}\n  private func g() {}\n}\n",
  });
  const rows = [...facts.values()].flatMap(({ definitions }) => definitions);
  expect(rows.map((d) => [d.qualified, d.kind, d.signature, d.exported, d.dispatch])).toEqual([
    ["A", "class", "data class A(val n: Int)", true, undefined],
    ["A.f", "method", "@Test private fun f()", false, "fixed"],
    ["A.g", "method", "internal fun A.g()", false, "fixed"],
    ["A", "type", "trait A", true, undefined],
    ["A.::", "method", "def ::(n: Int): A", true, undefined],
    ["A.f", "method", "private def f", false, "fixed"],
    ["P", "type", "protocol P", false, undefined],
    ["P.f", "method", "func f()", true, undefined],
    ["A.\u2024\u2024<", "method", "static func ..< (a: A)", true, undefined],
    ["A.g", "method", "private func g()", false, "fixed"],
  ]);
});

test("definitions have a kind, a signature and lines, and sit inside one another", async () => {
  const { definitions } = (await factsOf({ "a.ts": SOURCE })).get("a.ts");
  expect(definitions.map((d) => [d.qualified, d.kind, d.signature, d.line, d.endLine, d.exported])).toEqual([
    ["Café", "class", "class Café", 1, 7, true],
    ["Café.post", "method", "post(a: number): void", 2, 5, true],
    ["Café.tidy", "method", "private tidy()", 6, 6, false],
    ["Id", "type", "type Id = string", 8, 8, false],
  ]);
  const edges = (await edgesOf({ "a.ts": SOURCE })).map(({ from, relation, to }) => `${from} ${relation} ${to}`);
  expect(edges).toEqual([" contains Café", "Café contains Café.post", "Café contains Café.tidy", " contains Id"]);
});

test("line endings, a byte order mark and a comment that is not UTF-8 make no difference", async () => {
  const facts = await factsOf({
    "clean.ts": SOURCE,
    "crlf.ts": `\ufeff${SOURCE.replaceAll("\n", "\r\n")}`,
    "cr.ts": SOURCE.replaceAll("\n", "\r"),
    "latin.TS": Buffer.concat([Buffer.from(SOURCE), Buffer.from("\n// café", "latin1")]),
  });
  for (const each of facts.values()) expect(each).toEqual(facts.get("clean.ts"));
});

test("a bad file costs only itself", async () => {
  const facts = await factsOf({
    "syntax.py": "def kept(): pass\ndef broken(:\n",
    "binary.ts": Buffer.from([0x47, 0, 1, 2]),
    "utf16.ts": Buffer.from(`\ufeff${SOURCE}`, "utf16le"),
    "minified.js": "function a(){};".repeat(500),
    "huge.py": "x = 1\n".repeat(MAX_SOURCE_BYTES / 5),
    "deep.js": `x = ${"f(\n".repeat(5000)}${")\n".repeat(5000)}`,
    "empty.go": "",
    "good.py": "def good(): pass",
  });
  expect([...facts.values()].map(({ problem, definitions }) => [problem, definitions[0]?.name])).toEqual([
    ["syntax", "kept"],
    ["binary", undefined],
    ["binary", undefined],
    ["minified", undefined],
    ["huge", undefined],
    [undefined, undefined],
    [undefined, undefined],
    [undefined, "good"],
  ]);
});

test("a file that takes too long is given up, and the next is read afresh", async ({ onTestFinished }) => {
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 1000));
  onTestFinished(() => clock.mockRestore());
  const facts = await factsOf({ "slow.js": `x = ${"[\n".repeat(200_000)}`, "next.js": "function next() {}" });
  expect(facts.get("slow.js").problem).toBe("slow");
  expect(facts.get("next.js").problem).toBeUndefined();
  expect(facts.get("next.js").definitions).toMatchObject([{ name: "next" }]);
});

test("cycles of imports, bases and variables end", async () => {
  const edges = await edgesOf({
    "a.py": "from b import *\nclass A(B):\n  def f(self): self.g(); x.y(); nowhere()\nx = z",
    "b.py": "from a import *\nclass B(A): pass\nz = x",
  });
  expect(edges.filter((edge) => edge.relation === "inherits").map((edge) => edge.to)).toEqual(["B", "A"]);
  expect(edges.filter((edge) => edge.relation === "calls")).toEqual([]);
});

test("enough files to need threads come back in order", async () => {
  const padding = "# padding\n".repeat(1500);
  const names = Array.from({ length: 60 }, (_, n) => `f${n}`);
  const facts = await factsOf(
    Object.fromEntries(names.map((name) => [`${name}.py`, `def ${name}(): '''\n${padding}'''`])),
  );
  expect([...facts.values()].map(({ definitions }) => definitions[0].name)).toEqual(names);
});
