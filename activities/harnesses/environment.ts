import { commandEnvironment, PROVIDERS, type Variables, variablesNamed } from "#engine";
import type { HarnessTurn } from "./harness.js";

/** The CLIs know more providers and more ways to sign in than Outlast does. */
const KNOWN_TO_CLIS =
  /^(ANTHROPIC|OPENAI|AZURE(_OPENAI)?|GEMINI|GOOGLE(_GENERATIVE_AI)?|OPENROUTER|GROQ|MISTRAL|DEEPSEEK|XAI|CEREBRAS|TOGETHER(_?AI)?|FIREWORKS(_AI)?|MOONSHOT|ZAI|OPENCODE|LLM)_(API_KEY|O?AUTH_TOKEN)$/;
const HOSTED_KEYS = Object.values(PROVIDERS).flatMap((row) => (row.kind === "hosted" ? row.keyVariable : []));
const ANY_PROVIDER = new RegExp(`${KNOWN_TO_CLIS.source}|^(${HOSTED_KEYS.join("|")})$`);

/** The credentials that a CLI signs in with. One that is not listed can use any provider. */
const SIGN_IN: Record<string, RegExp> = {
  claude: /^(ANTHROPIC|CLAUDE)_|^AWS_BEARER_TOKEN_BEDROCK$/,
  codex: /^(OPENAI|CODEX|AZURE_OPENAI)_/,
  copilot: /^COPILOT_|^(GH|GITHUB)_TOKEN$/,
};

/** A CLI's own commands inherit its environment and Outlast cannot mask what they print, so it gets few credentials. */
export function environmentOfCli(name: string, { environment, access, model, passEnv }: HarnessTurn): Variables {
  const { shell, settings, withheld = [] } = environment;
  const whole = { ...shell, ...Object.fromEntries(withheld.map((key) => [key, settings[key]])) };
  // With lent tools it runs no command of its own.
  if (access === "lent") return whole;
  const isOnBedrock = /bedrock/.test(model) || (name === "claude" && shell.CLAUDE_CODE_USE_BEDROCK);
  return {
    ...commandEnvironment(environment, passEnv),
    ...variablesNamed(SIGN_IN[name] ?? ANY_PROVIDER, whole),
    ...variablesNamed(/^(https?|all)_proxy$/i, whole),
    ...(isOnBedrock && variablesNamed(/^AWS_/, whole)),
  };
}
