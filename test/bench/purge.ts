import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { createConnection } from "mysql2/promise";
import type { Row } from "../support/mysql.ts";

const POLL_MS = 20;
/** InnoDB wakes its purge once a second, if nothing else has. */
const WAKE_MS = 1100;

/**
 * Waits until InnoDB has purged what was committed so far, and returns when that was. The history list is cut short
 * only now and then, so this follows the number of the last transaction that was purged.
 */
export async function purged(mysqlUrl: string): Promise<number> {
  await using cleanups = new AsyncDisposableStack();
  const mysql = await createConnection({ uri: mysqlUrl, allowPublicKeyRetrieval: true });
  cleanups.defer(() => mysql.end());
  const read = async () => {
    const [[{ Status }]] = await mysql.query<Row>("SHOW ENGINE INNODB STATUS");
    const [, next, done, state] = /Trx id counter (\d+)\nPurge done for trx's n:o < (\d+) .* state: (.*)/.exec(Status);
    return { next: Number(next), done: Number(done), isIdle: state === "running but idle" };
  };
  const [{ next }, deadline] = [await read(), Date.now() + 120_000];
  let [reached, movedAt] = [0, 0];
  for (;;) {
    const { done, isIdle } = await read();
    if (done >= next && isIdle) return Date.now();
    if (done > reached || !isIdle) [reached, movedAt] = [done, Date.now()];
    // The last transactions may have left nothing to purge.
    if (Date.now() - movedAt > WAKE_MS) return movedAt;
    assert(Date.now() < deadline, "InnoDB was still purging after two minutes");
    await sleep(POLL_MS);
  }
}
