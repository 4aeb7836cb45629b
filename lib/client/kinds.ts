import type { RunKind } from "#engine";
import { fix } from "../kinds/fix/client/index.js";
import { fleet } from "../kinds/fleet/client/index.js";
import { pattern } from "../kinds/pattern/client/index.js";
import { scan } from "../kinds/scan/client/index.js";
import { beat } from "../kinds/schedule/client/index.js";
import { sweep } from "../kinds/sweep/client/index.js";
import { task } from "../kinds/task/client/index.js";
import { trial } from "../kinds/trial/client/index.js";
import { turn } from "../kinds/turn/client/index.js";
import { work } from "../kinds/work/client/index.js";
import type { KindClient } from "./kind.js";

const KIND_CLIENTS: { [Kind in RunKind]: KindClient<Kind> } = {
  turn,
  pattern,
  fleet,
  sweep,
  trial,
  scan,
  beat,
  work,
  task,
  fix,
};

/** In a cluster, a later release may have stored a run of a kind that this one lacks. */
export function clientOf<Kind extends RunKind>({ kind }: { kind: Kind }): KindClient<Kind> {
  return KIND_CLIENTS[kind] ?? {};
}
