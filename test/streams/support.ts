// A node's services without its loops, so that a test makes each pass itself and can count what it costs.

import { onTestFinished } from "vitest";
import { Clock } from "../../server/engine/clock.ts";
import { type Context, newMemory } from "../../server/engine/context.ts";
import { Ids } from "../../server/engine/ids.ts";
import { Tokens } from "../../server/engine/tokens.ts";
import { Membership } from "../../server/engine/upkeep/membership.ts";
import { createLogger } from "../../server/logger.ts";
import { openDatabase } from "../../server/startup/open-database.ts";
import { readNow } from "../../server/store/database.ts";
import { createNamespace } from "../../server/store/namespaces.ts";
import { rowCounter, type Statement } from "../support/rows-read.ts";
import { createDatabase, type StoreName } from "../support/stores.ts";

export const range = (length: number) => Array.from({ length }, (_, index) => index);

export async function setUpCluster(store: StoreName) {
  const database = await createDatabase(store);
  const db = await openDatabase(database.url);
  onTestFinished(() => db.close().then(database.drop));
  await db.transaction((tx) => createNamespace(tx, "default"));

  let statements: Statement[] = [];
  const driver = db.dialect.kysely.createDriver();
  const acquire = driver.acquireConnection.bind(driver);
  const recorded = new WeakSet<object>();
  driver.acquireConnection = async () => {
    const connection = await acquire();
    if (recorded.has(connection)) return connection;
    recorded.add(connection);
    const execute = connection.executeQuery.bind(connection);
    connection.executeQuery = (query) => {
      statements.push(query);
      return execute(query);
    };
    return connection;
  };
  const statementsOf = async (work: () => Promise<unknown>) => {
    statements = [];
    await work();
    return statements.splice(0);
  };

  return {
    database,
    db,
    statementsOf,
    /** Runs the reads of `work` again, and counts their rows and index entries. Not on SQLite. */
    async rowsReadBy(work: () => Promise<unknown>): Promise<number> {
      const reads = (await statementsOf(work)).filter(({ sql }) => /^\s*SELECT/.test(sql));
      return (await rowCounter(database))(reads);
    },
    async addNode(name: string): Promise<Context> {
      const clock = new Clock();
      clock.observe(await readNow(db));
      const [ids, tokens, log] = [new Ids(db), new Tokens("secret"), createLogger("silent")];
      const context = { name, startTime: clock.now(), db, clock, ids, tokens, log, ...newMemory() };
      await ids.restock();
      await new Membership(context, "test").join();
      return context;
    },
  };
}
