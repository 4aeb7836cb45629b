import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";

const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  "CHANGELOG.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const prose = (page) => readFileSync(page, "utf8").replace(/^```[\s\S]*?^```/gm, "");
const anchors = (page) =>
  [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads somewhere, and the README leads to every page", () => {
  const broken = PAGES.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return existsSync(target) && (!anchor || anchors(target).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
  expect(PAGES.slice(1).filter((page) => !prose("README.md").includes(`(${page})`))).toEqual([]);
});

test("every source file and folder that the manual names exists", () => {
  const named = PAGES.flatMap((page) => [
    ...readFileSync(page, "utf8").matchAll(
      /(?<=[` ])(?:lib|workflows|activities|worker|cli|scripts|test\/\w+)\/[\w./-]*[\w/]/g,
    ),
  ]).map(([path]) => path);
  expect(named).toContain("lib/kinds/index.ts");
  expect(named.filter((path) => !path.includes("/echo/") && !existsSync(path))).toEqual([]);
});

test("the command reference says what the commands do", async () => {
  expect(await execa(process.execPath, ["scripts/reference.js", "--check"], { reject: false })).toMatchObject({
    stderr: "",
    exitCode: 0,
  });
});
