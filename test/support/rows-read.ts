import { createConnection } from "mysql2/promise";
import { onTestFinished } from "vitest";
import type { Row } from "./mysql.ts";
import type { Database } from "./stores.ts";

export interface Statement {
  sql: string;
  parameters?: readonly unknown[];
}

/** Gives a function that runs statements on MySQL or MariaDB, and says how many rows and index entries they read. */
export async function rowCounter({ url }: Database) {
  const prompt = await createConnection({ uri: url, allowPublicKeyRetrieval: true });
  onTestFinished(() => prompt.end());
  const readSoFar = async () => {
    const [counters] = await prompt.query("SHOW SESSION STATUS WHERE Variable_name REGEXP '^Handler_(read|icp_att)'");
    return (counters as Row[]).reduce((sum, { Value }) => sum + Number(Value), 0);
  };
  return async (statements: Statement[]) => {
    const before = await readSoFar();
    for (const { sql, parameters } of statements) await prompt.query(sql, parameters);
    return (await readSoFar()) - before;
  };
}
