// A read whose plan degrades to a scan still gives the right answer, so this counts the rows that the database reads.

import { expect, onTestFinished, test, vi } from "vitest";
import { startServer } from "../../server/index.ts";
import { apiReads, plant } from "../bench/reads.ts";
import { connectTo } from "../support/client.ts";
import { rowCounter, type Statement } from "../support/rows-read.ts";
import { createDatabase, stores } from "../support/stores.ts";

const ROWS = 10_000;
/** These go on until their budget is spent, and the budget is of the order of these tables. */
const BUDGETED = /rare|no match|large group|common handler|GetStats|outcomes/;

test.each(stores.filter((store) => store !== "sqlite"))("no read scans a large table on %s", async (store) => {
  const database = await createDatabase(store);
  onTestFinished(() => database.drop());
  await plant(database, ROWS);
  const server = await startServer({ database: database.url, port: 0 });
  onTestFinished(() => server.stop());
  await server.engine.drain();
  const countRowsRead = await rowCounter(database);
  const expectFewRows = async (name: string, statements: Statement[]) =>
    expect.soft(await countRowsRead(statements), name).toBeLessThan(ROWS / 2);

  const client = connectTo(server.url, { protocol: "connect" });
  const compile = vi.spyOn(server.engine.db.q.getExecutor(), "compileQuery");
  for (const [name, read] of Object.entries(await apiReads(client))) {
    if (BUDGETED.test(name)) continue;
    compile.mockClear();
    await read();
    const statements = compile.mock.results.map(({ value }) => value);
    expect(statements.length, name).toBeGreaterThan(0);
    await expectFewRows(name, statements);
  }
  // The planted peak is over a bucket's first share of the counting budget. One trigger in 100 is paused.
  const { coming } = await client.getStats({ window: { seconds: 86_400n } });
  expect(coming.reduce((sum, { triggers }) => sum + Number(triggers), 0)).toBeGreaterThan(0.95 * ROWS);
  expect(coming.filter(({ capped }) => capped)).toEqual([]);

  for (const view of ["DETENT_EXPLAIN", "QRTZ_JOB_DETAILS"]) {
    await expectFewRows(view, [{ sql: `SELECT * FROM ${view} WHERE JOB_NAME = 'planted-0'` }]);
  }
});
