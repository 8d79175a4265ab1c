// What incidents cost those who have none.

import { expect, onTestFinished, test, vi } from "vitest";
import { DAY, job, onEachStore, range } from "../engine/support.ts";
import { rowCounter, type Statement } from "../support/rows-read.ts";
import { FAILED, GRACE, NO_RETRY, open } from "./support.ts";

onEachStore((t) => {
  /** The statements that the first node's connections run during `work`. */
  async function statementsOf(work: () => Promise<unknown>): Promise<Statement[]> {
    const prototype = await t.engine.db.q.getExecutor().provideConnection(async (held) => Object.getPrototypeOf(held));
    const spy = vi.spyOn(prototype, "executeQuery");
    onTestFinished(() => spy.mockRestore());
    await work();
    const statements = spy.mock.calls.map(([query]) => query as Statement);
    spy.mockRestore();
    return statements;
  }

  test("a success asks nothing of its job's troubles until an incident is open, and then takes no lock", async () => {
    const worker = await t.worker();
    const policy = { ...NO_RETRY, incidents: { grace: "5s", failuresInARow: 2, lastSuccessMetric: true } };
    for (const name of ["first", "second", "third", "fourth"])
      await t.schedule(name, t.once(0), name === "third" ? NO_RETRY : policy);
    const [first, second, third, fourth] = await worker.take();
    const ofIncidents = async (run: unknown) =>
      (await statementsOf(() => worker.report(run))).filter(({ sql }) =>
        /t\.JOB_ID IN|INCIDENT_LOCKS|SUBJECT IN|INTO DETENT_(TR|INC|LAST|GR)/.test(sql),
      );
    await worker.report(first, FAILED);
    expect(await ofIncidents(second)).toEqual([]);
    await worker.report(third, FAILED);
    expect((await ofIncidents(fourth)).map(({ sql }) => /^\s*SELECT/.test(sql) && !/LOCKS/.test(sql))).toEqual([
      true,
      true,
    ]);
  });

  test.skipIf(t.store === "sqlite")(
    "looking for runs that wait reads neither the backlog nor idle namespaces",
    async () => {
      for (const part of range(5)) {
        const fields = (n: number) => (n % 100 === 0 ? { incidents: { grace: "60s" } } : {});
        await t.api.scheduleJobs({
          requests: range(1000).map((n) => job(`job-${part}-${n}`, t.once(n % 2), fields(n))),
        });
      }
      await t.moveTo(1, GRACE + 1);
      expect(await open(t)).toHaveLength(1);
      const idle = range(10_000).map((n) => `('idle-${n}')`);
      await t.database.query(`INSERT INTO DETENT_NAMESPACES (SCHED_NAME) VALUES ${idle.join()}`);
      onTestFinished(() =>
        t.database.query("DELETE FROM DETENT_NAMESPACES WHERE SCHED_NAME LIKE 'idle-%'").then(() => {}),
      );
      await t.moveTo(DAY);
      await t.engine.drain();
      const { incidents } = t.engine;
      const statements = await statementsOf(() => incidents.findWaitingRuns().then(() => incidents.review()));
      expect(statements.length).toBeLessThan(25);
      expect(await (await rowCounter(t.database))(statements)).toBeLessThan(4000);
      await t.downUntil(DAY);
    },
  );
});
