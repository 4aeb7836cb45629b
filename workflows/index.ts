export { fleet } from "./fleet/workflow.js";
export { pattern } from "./pattern/workflow.js";
export { scan } from "./scan/workflow.js";
export { beat } from "./schedule/workflow.js";
export { sweep } from "./sweep/workflow.js";
export { task } from "./task/workflow.js";
export { turn } from "./turn/workflow.js";
export { work } from "./work/workflow.js";
