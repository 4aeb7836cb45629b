import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { expect, onTestFinished } from "./overlap.js";
import { BIN } from "./stack.js";

export const NO_TMUX = !process.env.CI && execaSync("tmux", ["-V"], { reject: false }).failed;

/** Runs `outlast ARGS` in a real terminal, on a tmux server of the test's own. The exit status is printed last. */
export async function terminal(
  stack,
  args,
  { columns = 100, rows = 30, program = [BIN], runner = process.execPath } = {},
) {
  const socket = join(stack.outside, `tmux-${Math.random().toString(36).slice(2, 8)}`);
  const options = { env: { ...stack.env, TERM: "xterm-256color" }, extendEnv: false, cwd: stack.dir };
  const tmux = (...words) => execa("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...words], options);
  const command = ["sh", "-c", 'trap : INT; "$@"; echo "[exit $?]"; sleep 600', "sh", runner, ...program, ...args];
  await tmux("new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, ...command);

  const screen = async () => (await tmux("capture-pane", "-p", "-J", "-S", "-200")).stdout;
  const close = () => tmux("kill-server").catch(() => undefined);
  onTestFinished(close);
  return {
    tmux,
    screen,
    close,
    shows: (text) => expect.poll(screen).toMatch(text),
    press: (...keys) => tmux("send-keys", ...keys),
    /** With the left button, on the first row that holds `text`. */
    async click(text) {
      const rows = (await tmux("capture-pane", "-p")).stdout.split("\n");
      const row = rows.findIndex((line) => line.includes(text));
      const at = `${rows[row].indexOf(text) + 1};${row + 1}`;
      await tmux("send-keys", "-l", `\x1b[<0;${at}M\x1b[<0;${at}m`);
    },
    type: (text) => tmux("send-keys", "-l", "--", text),
    async enter(text) {
      await tmux("send-keys", "-l", "--", text);
      await tmux("send-keys", "Enter");
    },
    paste(text) {
      writeFileSync(`${socket}.pasted`, text);
      return tmux("load-buffer", `${socket}.pasted`, ";", "paste-buffer", "-p");
    },
    /** Fills in a tmux format, such as `#{pane_pid}`. */
    ask: async (format) => (await tmux("display-message", "-p", format)).stdout,
  };
}

/** The chat on the stack's own model, once its prompt is up. */
export async function chat(stack, args = [], size = { columns: 80, rows: 24 }) {
  const user = await terminal(stack, ["--model", "local/m", ...args], size);
  await user.shows("local/m");
  return user;
}
