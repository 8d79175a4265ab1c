import { sql } from "kysely";
import { expect, onTestFinished, test } from "vitest";
import { Database, rows, write } from "../store/database.ts";
import { sqliteDialect } from "../store/sqlite/dialect.ts";
import { SharedCommits } from "./shared-commits.ts";

test("those that wait go together, and when one of them fails the others still commit, once", async () => {
  const db = new Database(sqliteDialect(":memory:"));
  onTestFinished(() => db.close());
  await write(db, sql`CREATE TABLE T (ID INT)`);
  const commits = new SharedCommits(db, 1);
  const insert = (id: number, committer = commits) =>
    committer.transaction(async (tx, isShared) => {
      await write(tx, sql`INSERT INTO T VALUES (${id})`);
      if (id < 0) throw new Error("refused");
      return isShared;
    });

  expect(await Promise.all([insert(1), insert(2), insert(3), insert(4, commits.alone), insert(5)])).toEqual([
    false,
    true,
    true,
    false,
    false,
  ]);
  const settled = await Promise.allSettled([insert(6), insert(7), insert(-1), insert(8)]);
  expect(settled.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected", "fulfilled"]);
  expect((await rows(db, sql`SELECT ID FROM T ORDER BY ID`)).map((row) => row.ID)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
});
