import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { queryOnce } from "../support/mysql.ts";

/** Waits until InnoDB's purge has caught up. The history list is cut short only now and then, so it cannot tell. */
export async function purged(mysqlUrl: string): Promise<void> {
  const deadline = Date.now() + 120_000;
  while (!(await queryOnce(mysqlUrl, "SHOW ENGINE INNODB STATUS"))[0].Status.includes("state: running but idle")) {
    assert(Date.now() < deadline, "InnoDB was still purging after two minutes");
    await sleep(50);
  }
}
