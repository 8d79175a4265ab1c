// What backup tools hold on a MySQL server. Each lasts until it is disposed of, or its connection breaks.

import { createConnection } from "mysql2/promise";

async function hold(url: string, statements: string[]): Promise<AsyncDisposable> {
  const connection = await createConnection({ uri: url, allowPublicKeyRetrieval: true });
  connection.on("error", () => {});
  const release = async () => connection.destroy();
  try {
    for (const statement of statements) await connection.query(statement);
  } catch (error) {
    await release();
    throw error;
  }
  return { [Symbol.asyncDispose]: release };
}

/** As `mysqldump --single-transaction` does. InnoDB can purge nothing that is deleted meanwhile. */
export const openSnapshot = (url: string): Promise<AsyncDisposable> =>
  hold(url, ["SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT"]);

/** As `mysqldump --lock-all-tables` does. No transaction can write or commit meanwhile. */
export const lockAllTables = (url: string): Promise<AsyncDisposable> => hold(url, ["FLUSH TABLES WITH READ LOCK"]);
