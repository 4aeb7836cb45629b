// Vitest's own `expect.poll` and `onTestFinished` go by the test that began last, so they fail when tests overlap.
// These go by the test that called them. A file of concurrent tests uses them, and so must every helper that it calls.
import { AsyncLocalStorage } from "node:async_hooks";
import * as vitest from "vitest";

const current = new AsyncLocalStorage<Pick<vitest.TestContext, "expect" | "onTestFinished">>();
const context = () => current.getStore() ?? vitest;

export const expect = new Proxy(vitest.expect, {
  apply: (_target, _this, args) => context().expect(...args),
  get: (_target, key) => context().expect[key],
});

export const onTestFinished: typeof vitest.onTestFinished = (...args) => context().onTestFinished(...args);

/** Call it once at the top of a file whose tests mostly wait, and mark those with a stack of their own `concurrent`. */
export function allowOverlap() {
  vitest.aroundEach((run, { expect, onTestFinished }) => current.run({ expect, onTestFinished }, run));
}
