import type { RunKind } from "../engine/kind.js";
import type { Run } from "../engine/run.js";
import { fleet } from "../kinds/fleet/client/index.js";
import { pattern } from "../kinds/pattern/client/index.js";
import { beat } from "../kinds/schedule/client/index.js";
import { sweep } from "../kinds/sweep/client/index.js";
import { turn } from "../kinds/turn/client/index.js";
import type { KindClient } from "./kind.js";

export const KIND_CLIENTS: { [Kind in RunKind]: KindClient<Kind> } = { turn, pattern, fleet, sweep, scan: {}, beat };

export function clientOf<Kind extends RunKind>(run: Run<Kind>): KindClient<Kind> {
  return KIND_CLIENTS[run.kind];
}
