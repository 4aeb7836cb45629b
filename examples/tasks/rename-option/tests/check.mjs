import assert from "node:assert";

const load = (name) => import(`${process.cwd()}/${name}.mjs`);
assert.deepEqual((await load("options")).DEFAULTS, { tries: 3, delayMs: 100 });
assert.deepEqual((await load("backoff")).waitTimes({ delayMs: 5, wait: 7 }), [5, 10]);
assert.deepEqual((await load("patient")).PATIENT, [1000, 2000, 4000]);
