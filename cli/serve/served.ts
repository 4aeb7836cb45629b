import { OPERATIONS, type Operation } from "../operations/index.js";
import { SCREEN_OPERATIONS } from "./screens/index.js";

/** Each is a route under `/api`, and an entry in the OpenAPI document. */
export const SERVED_OPERATIONS: readonly Operation[] = [...OPERATIONS, ...SCREEN_OPERATIONS];
