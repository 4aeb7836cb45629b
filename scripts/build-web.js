// Builds the page of `outlast serve` into dist/web. All that it needs is bundled, so it fetches nothing from elsewhere.
import { copyFile, readdir, readFile, writeFile } from "node:fs/promises";
import { build } from "rolldown";

const STYLES = ["base", "shell", "controls", "cards", "run", "code"];
const PACKAGE = /^(.*\/node_modules\/(?:@[^/]+\/)?[^/]+)\//;

export async function buildWeb() {
  const { output } = await build({
    input: { app: "web/main.tsx" },
    platform: "browser",
    tsconfig: "web/tsconfig.json",
    output: { dir: "dist/web", chunkFileNames: "[name]-[hash].js", minify: true },
  });
  const joined = async (paths) => (await Promise.all(paths.map((path) => readFile(path, "utf8")))).join("\n");
  await writeFile("dist/web/app.css", await joined(STYLES.map((name) => `web/styles/${name}.css`)));
  // What is bundled into the page must carry its licence.
  const packages = new Set(
    output.flatMap(({ moduleIds = [] }) => moduleIds.flatMap((id) => PACKAGE.exec(id)?.[1] ?? [])),
  );
  const licenceOf = async (folder) => `${folder}/${(await readdir(folder)).find((name) => /^licen[cs]e/i.test(name))}`;
  await writeFile("dist/web/licences.txt", await joined(await Promise.all([...packages].map(licenceOf))));
  for (const name of ["index.html", "icon.svg"]) await copyFile(`web/${name}`, `dist/web/${name}`);
}
