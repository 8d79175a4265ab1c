// Embeds a server, fires a job on it, and fetches the dashboard. Then fires another on a clock moved by hand.
import { Detent } from "detent";
import { startServer } from "detent/server";
import { startTestServer } from "detent/testing";

const server = await startServer({ database: "sqlite::memory:", port: 0 });
const detent = new Detent({ servers: server.address });
const fired = new Promise((resolve) => detent.work({ greet: resolve }));
await detent.scheduleJob({
  job: { key: "hello", handler: "greet", data: { name: "world" } },
  triggers: [{ once: { at: Date.now() + 100 } }],
});
console.log(`hello, ${(await fired).data.name}`);

const page = await (await fetch(server.url)).text();
const script = await fetch(new URL(/src="([^"]+\.js)"/.exec(page)[1], server.url));
await script.arrayBuffer();
console.log(`dashboard ${script.status}`);
await detent.close();
await server.stop();

const test = await startTestServer({ now: "2030-01-01T00:00:00Z" });
await test.client.work({ tick: (run) => console.log(run.scheduledTime.toISOString()) }).ready();
await test.client.scheduleJob({
  job: { key: "daily", handler: "tick" },
  triggers: [{ cron: { expression: "0 18 * * *", timeZone: "Asia/Seoul" } }],
});
await test.advance("1d");
await test.stop();
