import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { git } from "./folders.js";

const GH = `#!${process.execPath}
const fs = require("node:fs");
const file = __dirname + "/requests.json";
const requests = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file)) : [];
const args = process.argv.slice(2);
const flag = (name) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
if (fs.existsSync(__dirname + "/logged-out")) {
  console.error("You are not logged into any GitHub hosts.");
  process.exit(1);
}
if (args[1] === "list") console.log(JSON.stringify(requests.filter(({ head }) => head === flag("--head"))));
if (args[1] === "create") {
  const url = "https://github.example/o/r/pull/" + (requests.length + 1);
  const body = fs.readFileSync(0, "utf8");
  requests.push({ url, head: flag("--head"), base: flag("--base"), title: flag("--title"), body });
  fs.writeFileSync(file, JSON.stringify(requests));
  console.log(url);
}
`;

/** Gives the repository a bare `origin`, and writes a stand-in for `gh`. Both are in `folder`, which must be outside it. */
export function standInGitHub(repository, folder) {
  const [bin, remote] = [join(folder, "gh-bin"), join(folder, "origin.git")];
  mkdirSync(bin, { recursive: true });
  writeFileSync(join(bin, "gh"), GH, { mode: 0o755 });
  git(folder, "init", "-q", "--bare", remote);
  git(repository, "remote", "add", "origin", remote);
  const file = join(bin, "requests.json");
  return {
    remote,
    PATH: `${bin}:${process.env.PATH}`,
    requests: () => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : []),
    logOut: () => writeFileSync(join(bin, "logged-out"), ""),
  };
}
