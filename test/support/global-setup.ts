import { resolve } from "node:path";
import { locateHome } from "../../dist/lib/system/home.js";
import { findTemporal, installTemporal } from "../../dist/worker/temporal-program.js";

/** Finds or installs Temporal as the service would, once for all the tests. */
export default async function setup() {
  const home = locateHome({ OUTLAST_HOME: resolve("node_modules/.cache/outlast") });
  process.env.OUTLAST_TEMPORAL_BIN = findTemporal(home, process.env) ?? (await installTemporal(home));
}
