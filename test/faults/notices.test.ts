// A node is killed on each side of the commit that opens an incident, and of the one that closes it.

import { describe } from "vitest";
import type { Detent } from "../../sdk/index.ts";
import { freePort } from "../support/process.ts";
import { FaultProxy } from "../support/proxy.ts";
import { job, test, until } from "../support/rig.ts";
import { type Database, stores } from "../support/stores.ts";
import { FULL, LIMIT } from "./length.ts";

const COMMIT_OF_NOTICE = { after: /^replace.{1,20}DETENT_INCIDENTS/is, statement: /^commit\b/i };
const GRACE = { grace: "1s" };
const HOURLY = { interval: { every: "1h" } };

interface Scene {
  client: Detent;
  database: Database;
}

/** Each begins a trouble of the job "subject", and returns what mends it. */
const TROUBLES: Record<string, (scene: Scene) => Promise<() => Promise<unknown>>> = {
  async failed({ client }) {
    const work = ({ data }) => (data.isMended ? undefined : Promise.reject(new Error("disk full")));
    await client.work({ work }, { grace: 0 }).ready();
    await client.scheduleJob(job("subject", HOURLY, { retry: { maxAttempts: 1 } }));
    return () => client.runJob({ key: "subject", data: { isMended: "yes" } });
  },
  async waiting({ client }) {
    await client.scheduleJob(job("subject", HOURLY, { incidents: GRACE }));
    return async () => client.work({ work() {} }, { grace: 0 });
  },
  async skipped({ client }) {
    const hang = Promise.withResolvers<void>();
    await client.work({ work: () => hang.promise }, { grace: 0 }).ready();
    await client.scheduleJob(
      job("subject", { interval: { every: "1s", repeatCount: 1 } }, { overlap: "skip", incidents: GRACE }),
    );
    return async () => hang.resolve();
  },
  async refused({ database }) {
    const insert = (expression: string) =>
      database.query("INSERT INTO DETENT_INBOX (COMMAND, REQUEST) VALUES ('ScheduleJob', ?)", [
        JSON.stringify({ job: { key: { name: "subject" }, handler: "work" }, triggers: [{ cron: { expression } }] }),
      ]);
    await insert("every day");
    return () => insert("0 0 1 1 *");
  },
};

describe.skipIf(!stores.includes("mysql")).concurrent("kill -9 around an incident's commits", LIMIT, () => {
  // Each needs five starts of a node, so the short run takes one trouble that a result finds, and one that a search does.
  test.for(FULL ? Object.keys(TROUBLES) : ["failed", "waiting"])(
    "%s: one notice each way",
    async (kind, { rig, expect }) => {
      const [database, port] = [await rig.database(), await freePort()];
      const proxy = await FaultProxy.start(Number(new URL(database.url).port || 3306));
      rig.defer(() => proxy.stop());
      const start = () => rig.node(proxy.route(database.url), { port });
      let node = await start();
      const client = rig.client(node);
      await client.setNotifications({ handler: "notify" });
      const notices = async () => (await database.query("SELECT 1 FROM DETENT_RUNS WHERE HANDLER = 'notify'")).length;

      /** The first node dies with the commit unsent, and the second once it has committed, before it hears so. */
      async function killTwice(provoke: () => Promise<unknown>): Promise<void> {
        const before = await notices();
        const unsent = proxy.intercept(COMMIT_OF_NOTICE, () => node.kill().then(() => "cut" as const), 60_000);
        const provoked = provoke();
        expect([await unsent, await notices()]).toEqual([true, before]);
        const unheard = proxy.intercept(COMMIT_OF_NOTICE, () => "cut after the server has answered", 60_000);
        node = await start();
        expect(await unheard).toBe(true);
        await until(async () => (await notices()) > before, "the notice is stored");
        await node.kill();
        node = await start();
        await provoked;
      }
      let mend: () => Promise<unknown>;
      await killTwice(async () => {
        mend = await TROUBLES[kind]({ client, database });
      });
      expect(await Array.fromAsync(client.listIncidents())).toMatchObject([{ kind, jobKey: { name: "subject" } }]);
      await killTwice(() => mend());

      const heard: string[] = [];
      client.work({ notify: ({ data }) => void heard.push(`${data.event} ${data.job}`) }, { grace: 0 });
      await until(async () => (await notices()) === 0, "the notices have been taken");
      expect(heard).toEqual(["opened DEFAULT/subject", "resolved DEFAULT/subject"]);
      expect(await Array.fromAsync(client.listIncidents({ includeClosed: true }))).toMatchObject([
        { kind, closeTime: expect.any(Date) },
      ]);
    },
  );
});
