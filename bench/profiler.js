// Preloaded into the service by the `profile` suite. One SIGUSR2 starts V8's profiler, and the next writes the profile.
import { renameSync, writeFileSync } from "node:fs";
import { Session } from "node:inspector/promises";

const file = process.env.BENCH_PROFILE;

process.once("SIGUSR2", async () => {
  const session = new Session();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
  process.once("SIGUSR2", async () => {
    writeFileSync(`${file}.open`, JSON.stringify((await session.post("Profiler.stop")).profile));
    renameSync(`${file}.open`, file);
  });
  writeFileSync(`${file}.open`, "");
});
