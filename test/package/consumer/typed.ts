import { Detent, type Handler, type Job } from "detent";
import { type Server, startServer } from "detent/server";
import { startTestServer, type TestServer } from "detent/testing";

export const server: Server = await startServer({ database: "sqlite::memory:", port: 0 });
export const testServer: TestServer = await startTestServer({ now: new Date() });
const detent = new Detent({ servers: server.address });

const remind: Handler = (run) => run.heartbeat(run.scheduledTime.toISOString());
detent.work({ remind }, { capacity: 4 });
await detent.scheduleJob({
  job: { key: { group: "task-42", name: "deadline" }, handler: "remind", overlap: "skip" },
  triggers: [{ interval: { every: "15m" } }],
});
export const job: Job = (await detent.getJob({ key: "deadline" })).job;

// These would pass if the types had decayed to `any`.
// @ts-expect-error
await detent.scheduleJob({ job: { overlap: "sometimes" } });
// @ts-expect-error
await startServer({ port: 0 });
// @ts-expect-error
await testServer.advance(new Date());
