import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { codeOf, OutlastError, plural } from "#engine";

const TIMEOUT_MS = 5000;

/** Asks the terminal to copy, which also works over ssh. tmux and macOS's Terminal would ignore that alone. */
export async function copy(text: string): Promise<string> {
  process.stdout.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  const [program, ...args] = process.env.TMUX
    ? ["tmux", "load-buffer", "-w", "-"]
    : process.platform === "darwin"
      ? ["pbcopy"]
      : [];
  if (program) await (await import("execa")).execa(program, args, { input: text, timeout: TIMEOUT_MS });
  return `Copied ${plural(text.length, "character")}`;
}

/** Saves the clipboard's image in a file that lasts as long as this process, and returns its path. */
export async function pasteImage(): Promise<string> {
  const [program = "", ...args] =
    process.platform === "darwin"
      ? ["pngpaste", "-"]
      : process.env.WAYLAND_DISPLAY
        ? ["wl-paste", "--type", "image/png"]
        : ["xclip", "-selection", "clipboard", "-target", "image/png", "-out"];
  const { execa } = await import("execa");
  const options = { encoding: "buffer", stdin: "ignore", stripFinalNewline: false, timeout: TIMEOUT_MS } as const;
  const image = await execa(program, args, options).then(
    ({ stdout }) => Buffer.from(stdout),
    (error: unknown) => {
      if (codeOf(error) !== "ENOENT") return undefined;
      throw new OutlastError(`Pasting an image needs ${program}. Install it, or use /attach PATH.`);
    },
  );
  if (image?.toString("latin1", 1, 4) !== "PNG") throw new OutlastError("The clipboard holds no image.");
  const folder = mkdtempSync(join(tmpdir(), "outlast-paste-"));
  process.setMaxListeners(0).on("exit", () => rmSync(folder, { recursive: true, force: true }));
  writeFileSync(join(folder, "clipboard.png"), image);
  return join(folder, "clipboard.png");
}
