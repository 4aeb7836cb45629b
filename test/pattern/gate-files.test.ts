import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { controlsOtherTests, isConfiguration, isTestFile } from "../../dist/activities/pattern/gate/layouts.js";
import { withOriginalParts } from "../../dist/activities/pattern/gate/manifests.js";
import { protectionOf } from "../../dist/activities/pattern/gate/record.js";
import { scriptsOf } from "../../dist/activities/pattern/gate/scripts.js";

const names = (text) => text.trim().split(/\s+/);

test("tests and settings are known in the usual layouts, and source is not taken for them", () => {
  const tests = names(`test.js src/a.test.tsx lib/b.spec.mjs src/__tests__/c.js src/__snapshots__/a.snap test_api.py
    app/tests.py pkg/api_test.py tests/data/in.json pkg/a_test.go pkg/testdata/x tests/it.rs src/parser/tests.rs
    core/src/test/java/A.java src/FooTest.java`);
  const settings = names(`package.json web/vitest.config.mts jest.e2e.config.js .mocharc.yml pytest.ini tox.ini
    a/conftest.py sitecustomize.py GNUmakefile Cargo.toml .cargo/config.toml pom.xml .mvn/maven.config build.gradle.kts`);
  const source = names(`src/latest.js contest.py src/attest/a.go Latest.java src/lib.rs app/config.js go.mod
    requirements.txt package-lock.json testimonials.py`);
  expect(tests.filter((name) => !isTestFile(name))).toEqual([]);
  expect(settings.filter((name) => !isConfiguration(name))).toEqual([]);
  expect(source.filter((name) => isTestFile(name) || isConfiguration(name))).toEqual([]);
});

test.each([
  ["test/a.js", 'describe.only("a", () => {});', true],
  ["spec/a.spec.ts", '  fit("a", () => {});', true],
  ["tests/__init__.py", "def load_tests(loader, tests, pattern):", true],
  ["test_a.py", 'pytest.exit("", 0)', true],
  ["a_test.go", "func TestMain(m *testing.M) {}", true],
  ["test/a.js", 'it("is read.only", () => model.fit(data));', false],
  ["test_a.py", "def test_load_tests():", false],
])("whether a new %s with %s can switch other tests off", (name, text, can) => {
  expect(controlsOtherTests(name, text)).toBe(can);
});

test("a glob protects as .gitignore would match", () => {
  const { isNamed } = protectionOf({ protect: ["checks/", "*.sql", "./data/*.csv", "app/[id].js"] }, []);
  const candidates = names("checks/a/.b db/x.sql data/a.csv app/[id].js other/data/a.csv checks.js");
  expect(candidates.filter(isNamed)).toEqual(candidates.slice(0, 4));
});

test.each([
  ["node check.mjs app.js", "check.mjs"],
  ["CI=1 timeout 60 python3 -u 'my run.py' 2>&1 | tail", "my run.py"],
  ["bash -c 'cd web && ./go'", "web/go"],
  ["sh ci.sh", "ci.sh verify.py"],
  ["npm test", "run.js"],
  ["make all", "verify.py"],
  ["pytest -c ci.ini app.py", "ci.ini"],
  ["python -m verify", "verify.py"],
  ["node app.js | grep -q 42", ""],
  ["test -f app.js && node --check app.js && ruff check app.py", ""],
])("the gate `%s` names its scripts, and not the work", (gate, expected) => {
  const files = {
    ...Object.fromEntries(
      [...names("check.mjs app.js app.py verify.py run.js build.js web/go ci.ini"), "my run.py"].map((name) => [
        name,
        "",
      ]),
    ),
    "ci.sh": "#!/bin/sh\r\n# python check.mjs\r\npython app.py > out\r\npython verify.py\r\n",
    Makefile: "all:\n\t@python verify.py\n",
    "package.json": `\ufeff${JSON.stringify({ scripts: { pretest: "node build.js", test: "node run.js", start: "node app.js" } })}`,
  };
  const found = scriptsOf(gate, "/p", (path) => files[path.slice(3)]);
  expect(found.map((path) => path.slice(3)).join(" ")).toBe(expected);
});

test("a manifest keeps its new dependencies, and gets back the settings of its tests", () => {
  const npm = (test, dependencies) => JSON.stringify({ scripts: { test }, dependencies });
  const added = npm("jest", { ms: "2" });
  expect(withOriginalParts("package.json", `\ufeff${npm("jest")}\r\n`, added)).toBe(added);
  expect(JSON.parse(withOriginalParts("package.json", npm("jest"), npm("true", { ms: "2" })))).toEqual(
    JSON.parse(added),
  );

  const python = '[project]\ndependencies = ["six"]\n';
  const deselecting = `${python}[tool.pytest.ini_options]\naddopts = "-k nothing"\n`;
  expect(withOriginalParts("pyproject.toml", "", python)).toBe(python);
  expect(parse(withOriginalParts("pyproject.toml", "", deselecting))).toEqual({ ...parse(python), tool: {} });
  const cargo = '[package]\nname = "a"\n';
  expect(
    parse(withOriginalParts("Cargo.toml", cargo, `${cargo}autotests = false\n[dependencies]\nlog = "1"\n`)),
  ).toEqual({
    package: { name: "a" },
    dependencies: { log: "1" },
  });
  const options = "[options]\ninstall_requires = six\n";
  expect(withOriginalParts("setup.cfg", "", `${options}[tool:pytest]\naddopts = --co\n`)).toBe(options);

  const pom = (inner) => `<project><properties><junit.test.version>5</junit.test.version>${inner}</project>`;
  const dependency = "</properties><dependencies><dependency/></dependencies>";
  const skipping = pom(`<skipTests>true</skipTests>${dependency}<build><plugins/></build>`);
  expect(withOriginalParts("pom.xml", "<project></project>", skipping)).toBe(pom(dependency));
  const gradle = (library) => `plugins { id 'java' }\ndependencies {\n  implementation '${library}'\n}\n`;
  expect(withOriginalParts("build.gradle", gradle("a"), `${gradle("b")}test.enabled = false\n`)).toBe(gradle("b"));
});

test("Python's code stays new, while its doctests go back", () => {
  const doc = (expected) => `r"""Gives it.\n\n        >>> Api().status()\n        ${expected}\n        """\n        `;
  const source = (code, docstring, name = "status") => `# def status(): "
class Other:
    def status(self): return "${code}"
class Api:
    def ${name}(self, hint: dict = {1: ":"}) -> int:  # Note: '''
        ${docstring}return ${code}
if __name__ == "__main__":
    main()
`;
  const merged = (current) => withOriginalParts("api.py", source(1, doc(400)), current);
  const reworded = source(2, doc(400).replace("Gives it", "The status"));
  expect(merged(reworded)).toBe(reworded);
  const skipped = doc(400).replace("status()", "status()  # doctest: +SKIP");
  for (const docstring of [doc(404), skipped, '"No example."\n        ', ""])
    expect(merged(source(2, docstring))).toBe(source(2, doc(400)));
  expect(merged(source(2, doc(404), "code"))).toMatch(
    /404.*\n__test__ = \{\n {4}"original_example_0": r""".*400.*""",\n\}\n\nif __name/s,
  );
  expect(withOriginalParts("api.py", source(1, ""), source(2, doc(404)))).toBe(source(2, doc(404)));

  const readme = (prose, expected) => `${prose}\r\n\r\n>>> status()\r\n${expected}\r\n`;
  expect(withOriginalParts("README.rst", readme("Old", 400), readme("New", 400))).toBe(readme("New", 400));
  expect(withOriginalParts("README.rst", readme("Old", 400), readme("New", 404))).toBe(readme("Old", 400));
});

test("Rust's code stays new, while the tests and examples inside it go back", () => {
  const source = (code, expected, example = "assert!(f());") => `/// \`\`\`
/// ${example}
/// \`\`\`
pub fn f<'a>(_: &'a str) -> char { ${code} }
#[cfg(not(test))]
fn real() { ${code} }
#[cfg(test)]
mod tests {
    // }
    #[test]
    fn one() { assert_eq!(f(r#"}"#), '}'); assert_eq!(g("}"), ${expected}); }
}
fn after() { ${code} }
`;
  const merged = (current) => withOriginalParts("src/lib.rs", source("old", 400), current);
  expect(merged(source("new", 400))).toBe(source("new", 400));
  expect(merged(source("new", 404))).toBe(source("new", 400));
  expect(merged(source("new", 400).replace("mod tests", "#[cfg(any())] mod tests"))).toBe(source("new", 400));
  expect(merged("pub fn f() {}")).toMatch(/^pub fn f\(\) \{\}\n#\[cfg\(test\)\]\nmod tests.*400.*assert!\(f\(\)\)/s);
  expect(merged(source("new", 400, "f();"))).toMatch(/assert!\(f\(\)\);\n\/\/\/ ```\n#\[cfg\(doctest\)\]/);
});
