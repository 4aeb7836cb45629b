import { expect, onTestFinished, test } from "vitest";
import { Roots } from "../../dist/activities/tools/files/roots.js";
import { changeImpact } from "../../dist/activities/tools/graph/impact-of-change.js";
import { GRAPH_TOOLS } from "../../dist/activities/tools/graph/tools.js";
import { VisibleGraph } from "../../dist/activities/tools/graph/visible-graph.js";
import { callersOf, impactOf } from "../../dist/lib/graph/search/relations.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { Repo } from "../support/graph-repo.js";

const FILES = {
  "ts/base.ts": `export interface Store { save(): void }
export class Base implements Store {
  constructor() {}
  save() {}
  flush() { this.save(); this.check(); Base.make(); }
  private check() {}
  static make() {}
}`,
  "ts/kinds.ts": `import { Base, type Store } from "./base";
export class Middle extends Base {}
export class Sibling extends Base { save() { super.save(); } }
export class Plain extends Base { close() { this.save(); } }
export class Old { save() {} }
export class Adapted extends Old implements Store {}`,
  "ts/disk.ts": `import { Middle } from "./kinds";
export class Disk extends Middle {
  constructor() { super(); }
  save() { super.save(); }
  private check() {}
  static make() {}
}`,
  "ts/app.ts": `import type { Store } from "./base"; import { Middle, Plain, Sibling } from "./kinds";
export function viaStore(store: Store) { store.save(); }
export function viaMiddle(plain: Plain, middle: Middle) { plain.save();
  middle.save(); }
export function viaSibling(sibling: Sibling) { sibling.save(); }
export function viaPlain(plain: Plain) { plain.save(); }`,
  "py/base.py": `class Base:
    def __init__(self): self.__check(); self.make(); self.save()
    def save(self): pass
    def __check(self): pass
    @staticmethod
    def make(): pass
def again(base: Base): base.__init__()
`,
  "py/disk.py": `from .base import Base
class Disk(Base):
    def __init__(self): pass
    def save(self): super().save()
    def __check(self): pass
    @staticmethod
    def make(): pass
class Sibling(Base):
    def save(self): Base.save(self)
`,
  "java/Store.java": "interface Store { void save(); static void make() {} }",
  "java/Disk.java": "class Disk implements Store { @Override public void save() {} static void make() {} }",
  "java/App.java": "class App { void use(Store store) { store.save(); Store.make(); } }",
  "cs/Base.cs": `interface IStore { void Save(); }
class Base : IStore { public virtual void Save() {} }
class App { void Use(Base one) { one.Save(); } void Any(IStore store) { store.Save(); } }`,
  "cs/Disk.cs": "partial class Disk : Base {}\nclass Hider : Base { public new void Save() {} }",
  "cs/More.cs": "partial class Disk { public override void Save() {} }",
  "cpp/base.h": "class Base { public: virtual void save() = 0; virtual int size() const; void name() {} };",
  "cpp/disk.h": `#include "base.h"\nclass Disk : public Base { void save() override; int size() const; void name() {} };`,
  "cpp/disk.cpp": `#include "disk.h"
int Base::size() const { return 0; }
int Disk::size() const { return Base::size(); }
void Disk::save() {}
void use(Base *base) { base->save(); base->size(); base->name(); }`,
  "go/store.go": `package store
type Store interface { Save() }
type Both interface { Store; Load() }
type Base struct{}
func (b Base) Name() {}
type Disk struct{ Base }
func Use(s Store, b Base) { s.Save(); b.Name() }
func Wide(b Both) { b.Save() }`,
  "go/disk.go": "package store\nfunc (d *Disk) Save() {}\nfunc (d *Disk) Name() {}",
  "rs/lib.rs": `mod disk;
pub trait Store { fn save(&self); }
pub struct Disk;
pub struct Tape;
impl Store for Tape { fn save(&self) {} }
fn keep(store: &dyn Store) { store.save(); }`,
  "rs/disk.rs": "use crate::{Disk, Store};\nimpl Store for Disk { fn save(&self) {} }",
  "rb/base.rb": "class Base\n  def flush\n    save()\n  end\n  def save; end\nend",
  "rb/disk.rb": "class Disk < Base\n  def save; end\nend",
  "php/Store.php": "<?php interface Store { function save(); }\nfunction keep(Store $store) { $store->save(); }",
  "php/Disk.php": "<?php class Disk implements Store { public function save() {} }",
};

function graph() {
  const repo = Repo.create();
  repo.commit(FILES);
  const home = locateHome({ OUTLAST_HOME: repo.beside("home").dir });
  const roots = new Roots({ roots: [repo.dir], cwd: repo.dir }, home, repo.env.HOME);
  const visible = new VisibleGraph(roots, repo.env, 16_000);
  onTestFinished(() => visible.close());
  return visible;
}

function read(visible, name, args) {
  const tool = [...GRAPH_TOOLS, changeImpact].find((each) => each.name === name);
  return tool.read(tool.input.parse(args), visible);
}

const CALLERS = [
  ["ts/kinds.ts::Old.save", ["viaStore through Store.save"]],
  ["ts/disk.ts::Disk.check", []],
  ["ts/disk.ts::Disk.make", []],
  ["py/disk.py::Disk.save", ["Base.__init__ through Base.save"]],
  ["py/disk.py::Disk.__init__", []],
  ["py/disk.py::Disk.__check", []],
  ["py/disk.py::Disk.make", []],
  ["java/Disk.java::Disk.save", ["App.use through Store.save"]],
  ["java/Disk.java::Disk.make", []],
  ["cs/More.cs::Disk.Save", ["App.Use through Base.Save", "App.Any through IStore.Save"]],
  ["cs/Disk.cs::Hider.Save", []],
  ["cpp/disk.cpp::Disk.save", ["use through Base.save"]],
  ["cpp/disk.cpp::Disk.size", ["use through Base.size"]],
  ["cpp/disk.h::Disk.name", []],
  ["go/disk.go::Disk.Save", ["Use through Store.Save ?"]],
  ["go/disk.go::Disk.Name", []],
  ["rs/disk.rs::Disk.save", ["keep through Store.save"]],
  ["rs/lib.rs::Tape.save", ["keep through Store.save"]],
  ["rb/disk.rb::Disk.save", ["Base.flush through Base.save"]],
  ["php/Disk.php::Disk.save", ["keep through Store.save"]],
];

test("a method's callers are those of what it overrides, by each language's rules", async () => {
  const view = await graph().view();
  const site = ({ name, through, guess }) => `${name} through ${through?.split("::")[1]}${guess ? " ?" : ""}`;
  const found = CALLERS.map(([id]) => [id, callersOf(view, id, 1000).data.map(site).sort()]);
  expect(found).toEqual(CALLERS.map(([id, sites]) => [id, sites.toSorted()]));
});

const OVERRIDES = [
  ["ts/base.ts::Store.save", ["Base.save", "Disk.save", "Sibling.save", "Old.save"]],
  ["ts/base.ts::Base.save", ["Disk.save", "Sibling.save"]],
  ["ts/base.ts::Base.constructor", []],
  ["py/base.py::Base.save", ["Disk.save", "Sibling.save"]],
  ["cs/Base.cs::Base.Save", ["Disk.Save"]],
  ["cpp/base.h::Base.save", ["Disk.save"]],
  ["go/store.go::Store.Save", ["Disk.Save"]],
  ["rs/lib.rs::Store.save", ["Disk.save", "Tape.save"]],
];

test("a base method's impact has its overrides", async () => {
  const view = await graph().view();
  const overridesOf = (id) => impactOf(view, id, 1, 1000).data.filter(({ relation }) => relation === "overridden_by");
  expect(OVERRIDES.map(([id]) => [id, overridesOf(id).map(({ name }) => name)])).toEqual(OVERRIDES);
});

test("the tools and a scan say which base a call goes through, and leave out siblings and super", async () => {
  const visible = graph();
  const sites = [
    "ts/app.ts:2 viaStore (through Store.save)",
    "ts/app.ts:4 viaMiddle (through Base.save)",
    "ts/base.ts:5 Base.flush (through Base.save)",
  ];
  const id = "ts/disk.ts::Disk.save";
  expect(await read(visible, "find_callers", { symbol: id })).toBe(sites.join("\n"));
  expect((await read(visible, "get_impact", { label: id })).split("\n")).toEqual([
    `A change to ${id} can reach 3 places in 2 files, with 0 test files.`,
    "1 step away:",
    ...sites.map((site) => `  ${site}`),
  ]);
  const changed = (path) => read(visible, "change_impact", { files: [{ path, lines: [4] }] });
  expect(await changed("ts/disk.ts")).toBe(`${id} is used by ${sites.join(", ")}`);
  expect(await changed("ts/base.ts")).toContain("ts/disk.ts:4 Disk.save (overrides Base.save)");
});
