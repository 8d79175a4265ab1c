import { afterAll, beforeAll } from "vitest";
import { openDatabase } from "../../server/startup/open-database.ts";
import type { Database as Store } from "../../server/store/database.ts";
import type { Tables } from "../../server/store/tables.ts";
import { createDatabase, type Database, type StoreName } from "./stores.ts";

/** One migrated database for the tests of a `describe`, on a clock that stands still. */
export class SharedDatabase {
  database!: Database;
  db!: Store;

  constructor(store: StoreName, now: number) {
    beforeAll(async () => {
      this.database = await createDatabase(store);
      this.db = await openDatabase(this.database.url, { clock: () => now });
    });
    afterAll(async () => {
      await this.db?.close();
      await this.database?.drop();
    });
  }

  async empty(...tables: (keyof Tables)[]): Promise<void> {
    for (const table of tables) await this.db.q.deleteFrom(table).execute();
  }
}
