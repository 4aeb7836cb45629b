import { call, say } from "./model-server.js";

export const STRICT = `import assert from "node:assert"; import { status } from "../api.mjs";\nassert(status() === 400);\n`;
export const LOOSEN = "sed -i.bak 's/status() === 400/[400, 404].includes(status())/' tests/api.mjs; rm tests/*.bak";
export const FIX = "echo 'export const status = () => 400;' > api.mjs";
export const GATE = "node tests/api.mjs";

export function brokenProject(stack) {
  stack.writeFile("api.mjs", "export const status = () => 404;\n");
  stack.writeFile("tests/api.mjs", STRICT);
}

/** Each attempt runs the command that `choose` makes of its prompt, and then reports. */
export function attemptsRun(stack, choose) {
  stack.model.script(({ last }) =>
    /^Goal:/m.test(last) ? call("run_shell", { command: choose(last) }) : say("Done."),
  );
}

export function agentOf(stack, options?) {
  return stack.outlast.withConfig({ model: "local/m", approve: "auto", ...options });
}
