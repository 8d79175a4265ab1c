// Random histories on two racing nodes, held against a plain account of which jobs are in trouble.

import { expect, test } from "vitest";
import { Random } from "../chaos/random.ts";
import { DAY, type Json, key, type Node, onEachStore, range } from "../engine/support.ts";
import { LONG, seedsOf } from "../model/seeds.ts";
import { CALM, FAILED, listen, NO_RETRY } from "./support.ts";

const JOBS = range(14).map((n) => ({
  name: `job-${n}`,
  handler: n < 9 ? "work" : `rare-${n}`,
  inARow: n % 5 === 4 ? 2 : 1,
}));
const STEPS = 40;
/** Ten, and then the namespace's own incident, which stays open from its third time. */
const MOST_OPENED_IN_CALM = 13;

onEachStore((t) => {
  // MariaDB locks as MySQL does, and troubles.test.ts runs each statement on it.
  test.skipIf(t.store === "mariadb" && !process.env.MODEL_SEEDS).for(seedsOf("1"))("seed %i", LONG, async (seed) => {
    const random = new Random(seed, t.store);
    const apis = [t.api, (await t.addNode()).api] as Node["api"][];
    const notices = await listen(t);
    const worker = await t.worker({ handlers: [...new Set(JOBS.map(({ handler }) => handler))] });
    /** For each job that exists, how many of its runs in a row have failed, since a person last closed its incident. */
    const failures = new Map<string, number>();
    let now = 0;

    const incidentsOf = (name: string) => t.list("listIncidents", "incidents", { jobKey: key(name) });
    async function store({ name, handler, inARow }: (typeof JOBS)[number]): Promise<void> {
      const fields = {
        ...NO_RETRY,
        handler,
        durable: true,
        data: { now: `${now}` },
        incidents: { failuresInARow: inARow },
      };
      await t.schedule(name, [], fields, { replace: true });
      failures.set(name, failures.get(name) ?? 0);
    }
    /** The nodes get their shares of the results at once, and then each other's, as when a worker reconnects. */
    async function run(names: string[], fails: () => boolean): Promise<void> {
      for (const name of names) await t.api.runJob({ key: key(name) });
      const results = (await worker.take()).map(({ token, jobKey: { name } }) => {
        const isFailure = fails();
        failures.set(name, isFailure ? (failures.get(name) ?? 0) + 1 : 0);
        return { token, ...(isFailure ? FAILED : { succeeded: {} }) };
      });
      const shares = [0, 1].map((share) => results.filter((_, index) => index % 2 === share));
      for (const order of [shares, shares.toReversed()]) {
        await Promise.all(order.map((share, node) => share.length > 0 && apis[node]?.completeRuns({ results: share })));
      }
    }
    async function membersOf(incidents: Json[]): Promise<string[]> {
      const ids = incidents.map(({ id }) => id).join() || "NULL";
      const rows = await t.database.query(`SELECT JOB_NAME FROM DETENT_TROUBLES WHERE INCIDENT_ID IN (${ids})`);
      return rows.map((row) => String(row.JOB_NAME)).sort();
    }
    async function check(): Promise<void> {
      await notices.read();
      const all = await t.list("listIncidents", "incidents", { includeClosed: true });
      const open = all.filter(({ closeTime }) => !closeTime);
      const inTrouble = JOBS.filter(({ name, inARow }) => (failures.get(name) ?? 0) >= inARow).map(({ name }) => name);
      expect(await membersOf(open)).toEqual(inTrouble.sort());
      expect(open.reduce((sum, { jobCount }) => sum + Number(jobCount), 0)).toBe(inTrouble.length);
      for (const { jobCount, settleTime, jobKey } of open) {
        if (jobCount === "0") expect(t.secondsOf(settleTime)).toBeGreaterThan(now);
        else expect(inTrouble).toContain(jobKey.name);
      }
      const told = all.flatMap(({ id, closeTime }) => [`opened ${id}`, ...(closeTime ? [`resolved ${id}`] : [])]);
      expect(notices.all.map(({ event, incident }) => `${event} ${incident}`).sort()).toEqual(told.sort());
      const byHand = all.filter(({ closedBy, closeTime }) => closedBy && (t.secondsOf(closeTime) ?? 0) > now - CALM);
      const recent = all.filter(({ openTime }) => (t.secondsOf(openTime) ?? 0) > now - CALM);
      expect(recent.length).toBeLessThanOrEqual(MOST_OPENED_IN_CALM + byHand.length);
    }

    for (const each of JOBS) await store(each);
    for (let step = 0; step < STEPS; step++) {
      now += random.pick([1, 1, 1, 30, 400, 1000]);
      await t.moveTo(now);
      const chosen = random.pick(JOBS);
      const action = random.weighted([
        [12, "run"],
        [2, "store"],
        [1, "delete"],
        [1, "close"],
      ]);
      if (action === "run") {
        const percent = random.pick([0, 30, 90]);
        await run(random.shuffle([...failures.keys()]).slice(0, random.pick([1, 3, 14])), () => random.chance(percent));
      } else if (action === "store") await store(chosen);
      else if (action === "delete" && failures.delete(chosen.name)) await t.api.deleteJob({ key: key(chosen.name) });
      for (const incident of action === "close" ? await incidentsOf(chosen.name) : []) {
        for (const name of await membersOf([incident])) failures.set(name, 0);
        const answers = await Promise.all(apis.map((api) => api.closeIncident({ id: incident.id })));
        expect(answers.map(({ outcome }) => outcome).sort()).toEqual([
          "EDIT_OUTCOME_UNCHANGED",
          "EDIT_OUTCOME_UPDATED",
        ]);
      }
      await check();
    }

    await t.moveTo(++now);
    await run([...failures.keys()], () => false);
    await check();
    now += DAY;
    await t.moveTo(now);
    await check();
    expect([await t.list("listIncidents", "incidents"), await t.count("DETENT_TROUBLES")]).toEqual([[], 0]);
  });
});
