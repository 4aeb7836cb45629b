import { waitTimes } from "./backoff.mjs";

export const PATIENT = waitTimes({ tries: 4, wait: 1000 });
