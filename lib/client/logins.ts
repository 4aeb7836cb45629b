// Models that a subscription pays for. Only the maker's own program holds the login, and is asked whether there is one.
import { spawnSync } from "node:child_process";
import { ALIASES, loginOf, type ModelName, PROVIDERS, parseModel, type Variables } from "#engine";
import { onPath, pathOutside } from "../system/programs.js";
import type { Session } from "./session.js";

const STATUS_TIMEOUT_MS = 20_000;
/** Long enough for one command, and short enough that an open chat notices a new login. */
const REMEMBERED_MS = 5000;

/** What `outlast models` lists for each login. With `auto`, Copilot picks among the models of the user's plan. */
export const LOGIN_MODELS = [onCodex(parseModel(String(ALIASES.get("gpt")))).name, "copilot/auto"];

const statuses = new Map<string, { isLoggedIn: boolean; at: number }>();

function onCodex({ id }: ModelName): ModelName {
  return parseModel(`codex/${id}`);
}

/** The output is not read, since it can show a part of a key. */
function isCodexLoggedIn(program: string, variables: Variables): boolean {
  const { PATH, HOME, CODEX_HOME, DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR } = variables;
  // The last two lead to a desktop's keyring.
  const env = { PATH, HOME, CODEX_HOME, DBUS_SESSION_BUS_ADDRESS, XDG_RUNTIME_DIR };
  const key = JSON.stringify([program, env]);
  const known = statuses.get(key);
  if (known && Date.now() - known.at < REMEMBERED_MS) return known.isLoggedIn;
  const { status } = spawnSync(program, ["login", "status"], {
    env,
    cwd: "/",
    stdio: "ignore",
    timeout: STATUS_TIMEOUT_MS,
  });
  statuses.set(key, { isLoggedIn: status === 0, at: Date.now() });
  return status === 0;
}

/** What the user must do before a login's model can be used. Copilot has no command that tells, so only its program is looked for. */
export function loginProblem(model: string, variables: Variables): string | undefined {
  const login = loginOf(model);
  if (!login) return undefined;
  const program = onPath(login, variables);
  if (!program) return `${model} needs the ${login} program. \`outlast list harnesses\` says how to install it.`;
  return login === "codex" && !isCodexLoggedIn(program, variables)
    ? `${model} needs a login. Run \`codex login\`.`
    : undefined;
}

/**
 * The same model through a logged-in Codex, if `typed` is OpenAI's and has no key. A name that spells out the provider,
 * or an address of the user's own, means the API.
 */
export function throughCodex({ cwd }: Session, variables: Variables, typed: string): ModelName | undefined {
  const model = parseModel(typed);
  const { keyVariable = "", urlVariable = "" } = PROVIDERS.openai;
  if (model.provider !== "openai" || typed.includes("/")) return undefined;
  if (variables[keyVariable]?.trim() || variables[urlVariable]?.trim()) return undefined;
  // Nobody named Codex, so a project's own program of that name is not run.
  const trusted = { ...variables, PATH: pathOutside([cwd], variables) };
  const program = onPath("codex", trusted);
  const isUsable = program && program === onPath("codex", variables) && isCodexLoggedIn(program, trusted);
  return isUsable ? onCodex(model) : undefined;
}

export function announceLogin(session: Session, model: string): void {
  const login = loginOf(model);
  if (login)
    session.noticeOnce(`${model} runs through ${login} and its login, with Outlast's tools, sandbox and approvals.`);
}
