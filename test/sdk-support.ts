import { expect, vi } from "vitest";
import { Detent, type DetentOptions, type KeyInput } from "../sdk/index.ts";
import { startNode } from "./support/node.ts";
import { createDatabase, type StoreName } from "./support/stores.ts";

/** A server that can be killed and started again at the same address, with a client. */
export async function startService(store: StoreName, options: Partial<DetentOptions> = {}) {
  const database = await createDatabase(store);
  let node = await startNode({ database });
  const { address, port } = node;
  const detent = new Detent({ servers: address, onError() {}, ...options });
  return {
    database,
    address,
    port,
    detent,
    kill: () => node.kill("SIGKILL"),
    async start() {
      node = await startNode({ database, port });
    },
    async stop() {
      await detent.close();
      await node.kill("SIGKILL");
      await database.drop();
    },
  };
}

export const runsOf = (detent: Detent, jobKey: KeyInput) => Array.fromAsync(detent.listRuns({ jobKey }));

/** Waits for the only run of a job to end. */
export function ended(detent: Detent, jobKey: KeyInput) {
  const read = async () => {
    const runs = await runsOf(detent, jobKey);
    expect(runs).toMatchObject([{ endTime: expect.any(Date) }]);
    return (await detent.getRun({ runId: runs[0].runId })).run;
  };
  return vi.waitFor(read, { timeout: 45_000, interval: 50 });
}
