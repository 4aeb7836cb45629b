import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect } from "vitest";
import manifest from "../../oclif.manifest.json";
import { BIN, test } from "../support/pooled-stack.js";
import { NO_TMUX, terminal } from "../support/terminal.js";

test("every command's help has an example of it, whose flags are the command's own", () => {
  const commands = Object.values(manifest.commands).filter(({ hidden }) => !hidden);
  const faults = commands.flatMap(({ id, examples = [], flags }) => {
    // The chat is what the bare command runs.
    const call = `outlast${id === "chat" ? "" : ` ${id.replaceAll(":", " ")}`}`;
    const own = examples.map((example) => example.command ?? example).filter((example) => example.includes(call));
    const known = Object.values(flags).flatMap(({ name, char, allowNo }) => [
      ...[`--${name}`, `-${char}`],
      ...(allowNo ? [`--no-${name}`] : []),
    ]);
    const used = own.flatMap((example) => {
      const [words] = example
        .slice(example.indexOf(call) + call.length)
        .replace(/"[^"]*"|'[^']*'/g, "")
        .split(/[|;&)]| -- /);
      return words.match(/(?<= )--?[a-z][\w-]*/g) ?? [];
    });
    const unknown = used.filter((flag) => !known.includes(flag));
    return own.length === 0 ? `${id} has no example` : unknown.map((flag) => `${id} has no flag ${flag}`);
  });

  expect(commands.length).toBeGreaterThan(50);
  expect(faults).toEqual([]);
});

const SHELLS = {
  bash: { options: ["--norc"], setUp: 'eval "$(outlast completion bash)"' },
  zsh: { options: ["-f"], setUp: 'autoload compinit; compinit -uD; eval "$(outlast completion zsh)"' },
  fish: { options: ["-N", "-C", "set fish_autosuggestion_enabled 0"], setUp: "outlast completion fish | source" },
};

for (const [name, { options, setUp }] of Object.entries(SHELLS)) {
  const isMissing = !process.env.CI && execaSync(name, ["--version"], { reject: false }).failed;

  test.skipIf(NO_TMUX || isMissing)(
    `Tab completes a command, a run, a flag and a file in ${name}`,
    async ({ stack }) => {
      await stack.outlast.runs.start("Go", { id: `${name}-tabbed`, model: stack.script([{ text: "Done." }]) });
      const bin = join(stack.outside, "bin");
      mkdirSync(bin);
      symlinkSync(BIN, join(bin, "outlast"));
      stack.env.PATH = `${bin}:${stack.env.PATH}`;
      stack.writeFile("picture.png", "");
      const user = await terminal(stack, options, { runner: name, program: [] });
      await user.enter(`${setUp}; echo set''up`);
      await user.shows("setup");

      await user.press("outlast ru", "Tab", `--resume ${name}-t`, "Tab", "--sandbox=do", "Tab", "--attach pic", "Tab");
      await user.shows(`outlast run --resume ${name}-tabbed --sandbox=docker --attach picture.png`);
    },
  );
}

test("completion knows subcommands, flags and strategies, and names the shells", async ({ stack }) => {
  const after = async (...words) =>
    (await stack.cli("completion", "--after", "--", ...words)).stdout.split("\n").map((line) => line.split("\t")[0]);

  expect(await after("service", "st")).toEqual(["start", "status", "stop"]);
  expect(await after("fleet", "--help", "--no-w")).toEqual(["--no-web"]);
  expect(await after("--no-web", "--resu")).toEqual(["--resume"]);
  expect(await after("fleet", "Why?", "-s", "v")).toEqual(["vote"]);
  expect(await stack.cli("completion", "csh")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("bash, zsh, fish"),
  });
});
