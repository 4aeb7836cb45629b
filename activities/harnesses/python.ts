// The loops that are Python libraries. Each runs in a process, which reaches its tools and model over loopback.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text as bodyOf } from "node:stream/consumers";
import { type Variables, variablesNamed } from "#engine";
import { privateFolder } from "../../lib/system/home.js";
import { packagePath } from "../../lib/system/installation.js";
import { type Harness, requireSuccess } from "./harness.js";
import { libraryHarness } from "./library.js";
import type { Relay } from "./relay.js";

const BRIDGE = packagePath("python/harness_bridge.py");
/** All that the process inherits. Hermes would otherwise take settings, keys and proxies from the user's shell. */
const INHERITED = /^(PATH|HOME|TMPDIR|LANG|LC_.*|PYTHON.*|PYENV_.*|(DY)?LD_LIBRARY_PATH)$/;

export const hermes = pythonHarness("hermes", "Hermes Agent", "hermes-agent==0.19.0");
export const banna = pythonHarness("banna", "banna", "banna==0.5.0");

function pythonHarness(name: string, summary: string, requirement: string): Harness {
  const variable = `OUTLAST_${name.toUpperCase()}_PYTHON`;
  const pythonIn = (variables: Variables): string => variables[variable] ?? "python3";
  // A relative path, or one with `~`, would not be found: the loop starts in a folder of its own, and not through a shell.
  const isRelative = (python: string): boolean => /^[^/].*\//.test(python);
  return libraryHarness(
    {
      name,
      summary,
      install(variables) {
        const python = pythonIn(variables);
        return isRelative(python)
          ? `export ${variable}=/the/absolute/path/of/python`
          : `${python} -m pip install ${requirement}`;
      },
      async isInstalled(variables) {
        if (isRelative(pythonIn(variables))) return false;
        const { execa } = await import("execa");
        const env = variablesNamed(INHERITED, variables);
        const options = { env, extendEnv: false, reject: false, timeout: 30_000, cwd: "/" };
        return !(await execa(pythonIn(variables), [BRIDGE, name, "--check"], options)).failed;
      },
    },
    (relay) => runBridge(relay, [pythonIn(relay.turn.environment.settings), BRIDGE, name]),
  );
}

async function runBridge(relay: Relay, argv: string[]): Promise<void> {
  const { serveCompletion } = await import("./completions.js");
  const { model, system, prompt, tools, call, command, environment } = relay.turn;
  const token = randomUUID();
  const answer = async (path: string | undefined, body: string): Promise<Response> => {
    if (path === "/chat/completions") return serveCompletion(relay, body);
    if (path !== "/call") return new Response(null, { status: 404 });
    const { name, args } = JSON.parse(body);
    return Response.json(await call(name, args));
  };
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end();
    try {
      const reply = await answer(request.url, await bodyOf(request));
      response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
    } catch {
      // Once the turn is over, the loop is left waiting until it is killed.
      if (!relay.signal.aborted) response.writeHead(400).end();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const stdin = JSON.stringify({ url, token, model, system, prompt, tools });
    const cwd = privateFolder(command.path("home"));
    const env = { ...variablesNamed(INHERITED, environment.settings), NO_PROXY: "*" };
    await command.start({ argv, cwd, stdin, env, graceMs: 0 });
    requireSuccess(await command.wait(relay.signal), command.output());
  } finally {
    await command.stop();
    server.close().closeAllConnections();
  }
}
