export { beat } from "./beat.js";
export { fleet } from "./fleet.js";
export { pattern } from "./pattern.js";
export { scan } from "./scan.js";
export { sweep } from "./sweep.js";
export { turn } from "./turn.js";
