import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const SLOW = "test/**/*.slow.test.ts";
const LONGEST = /\/(soak|crash|cluster|conformance|service|docker|sandbox|sweep|demo)\.(slow\.)?test/;

/** So that neither worker is left to finish a long file alone. */
class LongestFirst extends BaseSequencer {
  override async sort(files) {
    const rank = ({ moduleId }) => Number(!LONGEST.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: "quick", include: ["test/**/*.test.ts"], exclude: [SLOW] } },
      { extends: true, test: { name: "slow", include: [SLOW] } },
    ],
    globalSetup: "test/support/global-setup.ts",
    // Each has a Temporal server and a worker at work.
    maxWorkers: 2,
    // For the files whose tests mostly wait, and overlap.
    maxConcurrency: 3,
    sequence: { sequencer: LongestFirst },
    // So that files can share a service.
    isolate: false,
    // These only end a test that hangs. A busy machine takes several times as long as an idle one.
    testTimeout: 300_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 120_000, interval: 50 } },
  },
});
