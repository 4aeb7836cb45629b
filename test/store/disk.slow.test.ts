import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect } from "vitest";
import { heldRun } from "../support/held-run.js";
import { scratch, test } from "../support/stack.js";

const MEGABYTES = 48;
const SUDO = process.env.CI && process.getuid() !== 0 ? ["sudo", "-n"] : [];

function asRoot(...words) {
  const [program, ...args] = [...SUDO, ...words];
  return !execaSync(program, args, { reject: false }).failed;
}

const mount = (folder) =>
  asRoot("mount", "-t", "tmpfs", "-o", `size=${MEGABYTES}m,uid=${process.getuid()}`, "tmpfs", folder);
const unmount = (folder) => asRoot("umount", "-l", folder);

const trial = scratch("mount");
const CANNOT_MOUNT = !(mount(trial) && unmount(trial));
rmSync(trial, { recursive: true });

test.skipIf(CANNOT_MOUNT)(
  "a full disk pauses the run and loses nothing (needs to mount a tmpfs)",
  async ({ fresh }) => {
    mkdirSync(fresh.home);
    expect(mount(fresh.home)).toBe(true);
    const filler = join(fresh.home, "filler");
    const fill = (path) => expect(() => writeFileSync(path, new Uint8Array(MEGABYTES << 20))).toThrow(/ENOSPC/);
    try {
      const run = await heldRun(fresh);
      fill(filler);
      run.release();
      expect((await fresh.reaches(run.id, "paused")).cause).toContain("The disk is full");

      // With not one byte left, and no service.
      await fresh.outlast.service.stop();
      await fresh.outlast.close();
      fill(`${filler}-2`);
      const refused = await fresh.cli("service", "start");
      expect([refused.exitCode, refused.stderr.split("\n")]).toEqual([1, [expect.stringMatching(/disk .*is full/)]]);
      expect((await fresh.json("doctor")).checks).toContainEqual(
        expect.objectContaining({ name: "store", status: "problem", detail: expect.stringMatching(/disk .*is full/) }),
      );

      for (const path of [filler, `${filler}-2`]) rmSync(path);
      await fresh.outlast.runs.resume(run.id);
      await run.finishes();
    } finally {
      await fresh.outlast.service.stop();
      await fresh.outlast.close();
      unmount(fresh.home);
    }
  },
);
