import { expect, test } from "vitest";
import { NowFold } from "../../dist/cli/pane/fold.js";
import { EventLines } from "../../dist/cli/render/events.js";
import { plain } from "../../dist/cli/render/text.js";
import { markdownOf } from "../../dist/lib/engine/markdown.js";

const at = { run: "r", seq: 1, at: 0 };
const started = { ...at, type: "started", kind: "turn", title: "Go", spec: { model: "local/m", limits: {} } };

test.for([
  { type: "model_answered", model: "local/m" },
  { type: "resumed", limits: {} },
])("the pane's alert about a retry ends at $type", (ending) => {
  const fold = new NowFold("r");
  fold.apply(started);
  fold.apply({ ...at, type: "retrying", step: 1, cause: "Overloaded.", delay_ms: 1000 });
  expect(fold.snapshot(0).alerts).toEqual([expect.stringContaining("Overloaded")]);
  fold.apply({ ...at, ...ending });
  expect(fold.snapshot(0).alerts).toEqual([]);
});

test("an exported transcript says when another model takes over", () => {
  const changed = { ...at, type: "configured", cause: "local/m is down.", changes: { model: "local/n" } };
  expect(markdownOf(changed)).toBe("**Model**\n\n```text\nlocal/m is down. local/n takes over.\n```\n\n");
  expect(markdownOf({ ...changed, changes: { approve: "auto" } })).toBe("");
});

test("an event from a later release is skipped", () => {
  const later = { ...at, type: "not_invented_yet" };
  const fold = new NowFold("r");
  fold.apply(started);
  const before = fold.snapshot(0);
  fold.apply(later);
  expect([fold.snapshot(0), new EventLines(plain).of(later), markdownOf(later)]).toEqual([before, undefined, ""]);
});

test("a takeover is told once, however many runs of the tree journal it", () => {
  const lines = new EventLines(plain);
  const told = (...runs) => runs.flatMap((run) => lines.of({ ...at, run, type: "recovered" }) ?? []);
  const once = ["· a new worker has taken over"];
  expect([told("r", "r/1"), told("r/2", "r"), told("r", "r/2")]).toEqual([once, once, once]);
});
