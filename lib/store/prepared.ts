import assert from "node:assert/strict";
import type { Compilable, CompiledQuery } from "kysely";
import type { Database } from "./schema.js";

/**
 * For the statements that every step runs, which take longer to build than to execute. `build` is called once for each
 * dialect and number of values. It must use each value once, in order, and have no other parameter.
 */
export function prepared<Values extends unknown[], Row>(
  build: (db: Database, ...values: Values) => Compilable<Row>,
): (db: Database, ...values: Values) => Promise<Row[]> {
  const byDialect = new Map<unknown, Array<CompiledQuery<Row>>>();
  return async (db, ...values) => {
    const dialect = db.getExecutor().adapter.constructor;
    const byCount = byDialect.get(dialect) ?? [];
    let compiled = byCount[values.length];
    if (!compiled) {
      compiled = build(db, ...values).compile();
      assert.deepEqual(compiled.parameters, values);
      byCount[values.length] = compiled;
      byDialect.set(dialect, byCount);
    }
    return (await db.executeQuery<Row>({ ...compiled, parameters: values })).rows;
  };
}
