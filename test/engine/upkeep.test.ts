import { describe, expect, test, vi } from "vitest";
import { STALL_MS } from "../../server/engine/loop.ts";
import { cron, DAY, every, HOUR, type Json, job, key, names, onEachStore, range, refusal, until } from "./support.ts";

onEachStore((t) => {
  const update = (table: string, set: string, where: string) =>
    t.database.query(`UPDATE ${table} SET ${set} WHERE SCHED_NAME = ? AND ${where}`, [t.namespace]);

  describe("retention", () => {
    test("history is kept for 7 days and failures for 30, and then nothing of the job is left", async () => {
      const worker = await t.worker({ capacity: 500 });
      await t.api.scheduleJobs({ requests: range(250).map((n) => job(`a${n}`, t.once(0))) });
      await t.api.replaceGroup({ group: "G", version: 1, requestId: "r" });
      await t.database.query("INSERT INTO DETENT_INBOX (SCHED_NAME, COMMAND, REQUEST) VALUES (?, '', '')", [
        t.namespace,
      ]);
      const [failure, ...rest] = await worker.take();
      await worker.report(failure, { failed: { permanent: true } });
      await worker.report(rest);
      await t.api.deleteJob({ key: key("never"), version: 1 });
      const left = async (seconds: number) => {
        await t.moveTo(seconds);
        return [await t.count("DETENT_HISTORY"), await t.count("DETENT_JOBS")];
      };
      expect(await left(0)).toEqual([250, 251]);
      expect(await left(7 * DAY - 1)).toEqual([250, 251]);
      expect(await left(7 * DAY + 1)).toEqual([1, 1]);
      expect(await left(30 * DAY - 1)).toEqual([1, 1]);
      expect(await left(30 * DAY + 1)).toEqual([0, 0]);
      for (const table of ["REQUESTS", "EDITS", "GROUPS", "INBOX", "STATS", "RUNS"]) {
        expect(await t.count(`DETENT_${table}`), table).toBe(0);
      }
    });

    test("a backlog of one-shots leaves no trigger behind", async () => {
      for (const batch of range(6)) {
        const requests = range(1000).map((n) => job(`${batch}-${n}`, t.once(0), { handler: "unwatched" }));
        await t.api.scheduleJobs({ requests });
      }
      await t.schedule("last", t.once(1));
      expect(names(await (await t.worker()).workAt(1))).toEqual(["last"]);
      await t.moveTo(2, 3);
      expect([await t.count("QRTZ_TRIGGERS"), await t.count("DETENT_RUNS")]).toEqual([0, 6000]);
    });

    test("what is live, durable or paused is kept however old", async () => {
      await t.schedule("waiting", t.once(0));
      await t.schedule("durable", [], { durable: true });
      await t.api.pause({ target: { group: "G" } });
      await t.moveTo(0, 100 * DAY);
      await t.api.runJob({ key: key("durable") });
      await t.schedule("G/held", t.once(0));
      expect(names(await (await t.worker()).take())).toEqual(["waiting", "durable"]);
    });
  });

  describe("observers", () => {
    async function observe(request?: Json, api = t.api) {
      const { messages, close } = await t.follow("watchEvents", request, api);
      const events = () => messages.flatMap((message) => message.events);
      const lines = () => events().map(({ kind, jobKey }) => `${kind.replace("EVENT_KIND_", "")} ${jobKey.name}`);
      return { events, lines, close, cursor: () => messages.at(-1).cursor };
    }

    test("they see what fires, ends and is skipped, by group or handler, and take no work", async () => {
      const [all, group, handler] = [
        await observe(),
        await observe({ group: "G" }),
        await observe({ handler: "other" }),
      ];
      await t.schedule("G/a", t.once(1));
      await t.schedule("b", every(HOUR, { startTime: t.at(-90), misfire: { policy: "MISFIRE_POLICY_SKIP" } }), {
        handler: "other",
      });
      const [{ runId }] = await (await t.worker()).workAt(0, 1);
      await expect.poll(all.events).toMatchObject([
        { kind: "EVENT_KIND_SKIPPED", skippedCount: "1", reason: "misfire" },
        { kind: "EVENT_KIND_FIRED", runId, triggerKey: key("a", "G") },
        { kind: "EVENT_KIND_ENDED", runId, state: "RUN_STATE_SUCCEEDED" },
      ]);
      await expect.poll(group.lines).toEqual(["FIRED a", "ENDED a"]);
      await expect.poll(handler.lines).toEqual(["SKIPPED b"]);
    });

    test("a run that expires as it fires is seen to fire and to end", async () => {
      const observer = await observe();
      await t.worker();
      await t.schedule("a", t.once(-20), { deliverWithin: "10s" });
      await expect.poll(observer.lines).toEqual(["FIRED a", "ENDED a"]);
    });

    test("one resumes from its cursor on another node, with no gap and no repeat", async () => {
      const worker = await t.worker();
      await t.api.scheduleJobs({ requests: [1, 2, 3].map((n) => job(`a${n}`, t.once(n))) });
      const first = await observe();
      await worker.workAt(1);
      await expect.poll(first.lines).toEqual(["FIRED a1", "ENDED a1"]);
      first.close();
      await worker.workAt(2);
      const second = await observe({ cursor: first.cursor() }, (await t.addNode()).api);
      await worker.workAt(3);
      await expect.poll(second.lines).toEqual(["FIRED a2", "ENDED a2", "FIRED a3", "ENDED a3"]);
    });

    test("the journal is written only while observed within a day, and an older cursor is refused", async () => {
      const worker = await t.worker();
      await t.api.scheduleJobs({ requests: [0, 1, 3 * DAY].map((n) => job(`a${n}`, t.once(n))) });
      await worker.workAt(0);
      expect(await t.count("DETENT_JOURNAL")).toBe(0);
      const observer = await observe();
      const cursor = observer.cursor();
      observer.close();
      await worker.workAt(1);
      expect(await t.count("DETENT_JOURNAL")).toBe(2);
      for (const time of [DAY + 2, 3 * DAY]) {
        await worker.workAt(time);
        expect(await refusal(observe({ cursor }))).toBe("OutOfRange CURSOR_EXPIRED");
      }
      expect(await refusal(observe({ cursor: "nonsense" }))).toMatch("InvalidArgument");
    });

    test("one that stops reading holds nothing up, and then gets everything", async () => {
      const stream = t.api.watchEvents({}, AbortSignal.timeout(60_000));
      await stream.next();
      const worker = await t.worker({ capacity: 300 });
      // Long names, so that the events overflow the stream's flow-control window.
      await t.api.scheduleJobs({ requests: range(300).map((n) => job(`${n}`.padEnd(200, "x"), t.once(0))) });
      expect(await worker.workAt(0)).toHaveLength(300);
      const seen: string[] = [];
      while (seen.length < 600) {
        for (const { kind, runId } of (await stream.next()).value.events) seen.push(`${kind} ${runId}`);
      }
      expect(new Set(seen).size).toBe(600);
    });
  });

  describe("self-repair", () => {
    test.for(["ACQUIRED", "BLOCKED"])("triggers set %s in SQL are repaired, and counted", async (state) => {
      const worker = await t.worker();
      await t.api.scheduleJobs({ requests: [job("soon", t.once(1)), job("later", t.once(HOUR))] });
      let repaired = 0;
      t.engine.events.on("recovered", (kind, count) => {
        if (kind === `${state.toLowerCase()} trigger`) repaired += count;
      });
      await update("QRTZ_TRIGGERS", `TRIGGER_STATE = '${state}'`, "TRUE");
      expect(names(await worker.workAt(10))).toEqual(["soon"]);
      expect([await t.triggersOf("later"), repaired]).toMatchObject([[{ state: "TRIGGER_STATE_WAITING" }], 2]);
    });

    const corruptions = [
      ["QRTZ_TRIGGERS", "CRON_EXPRESSION", "'nonsense'"],
      ["QRTZ_TRIGGERS", "TIME_ZONE_ID", "'Asia/Seul'"],
      ["QRTZ_TRIGGERS", "TRIGGER_TYPE", "'BLOB'"],
      ["QRTZ_TRIGGERS", "OPTIONS", "'{'"],
      ["QRTZ_TRIGGERS", "JOB_DATA", "'[1'"],
      ["QRTZ_TRIGGERS", "JOB_DATA", `'{"a":1}'`],
      ["QRTZ_TRIGGERS", "MISFIRE_INSTR", "99"],
      ["QRTZ_TRIGGERS", "CALENDAR_NAME", "'missing'"],
      ["DETENT_JOBS", "POLICY", "'{'"],
      ["DETENT_JOBS", "POLICY", `'{"timeoutMs":"soon"}'`],
      ["DETENT_JOBS", "JOB_DATA", "'null'"],
    ] as const;

    test.for(corruptions)(
      "%s.%s = %s stops one trigger, until it is mended and reset",
      async ([table, column, value]) => {
        const worker = await t.worker();
        await t.api.scheduleJobs({ requests: ["bad", "good"].map((name) => job(name, cron("1 * * * *"))) });
        const where = "JOB_NAME = 'bad'";
        const [row] = await t.database.query(`SELECT ${column} FROM ${table} WHERE SCHED_NAME = ? AND ${where}`, [
          t.namespace,
        ]);
        await update(table, `${column} = ${value}`, where);
        expect(names(await worker.workAt(60))).toEqual(["good"]);
        expect(await t.triggersOf("bad")).toMatchObject([
          { state: "TRIGGER_STATE_ERROR", error: expect.stringMatching(/\w/) },
        ]);
        const reset = () => t.api.resetTrigger({ triggerKey: key("bad") });
        expect(await refusal(reset())).toBe("FailedPrecondition TRIGGER_CORRUPT");
        await t.database.query(`UPDATE ${table} SET ${column} = ? WHERE SCHED_NAME = ? AND ${where}`, [
          row?.[column],
          t.namespace,
        ]);
        await reset();
        expect(names(await worker.workAt(61))).toEqual(["bad"]);
      },
    );

    test.for([corruptions[0], corruptions[8], corruptions[10]])(
      "a corrupt %s.%s is mended by a replace",
      async ([table, column, value]) => {
        const submit = () => t.schedule("a", cron("1 * * * *"), {}, { replace: true });
        await submit();
        await update(table, `${column} = ${value}`, "TRUE");
        await t.moveTo(60);
        await submit();
        t.setClock(HOUR + 60);
        expect(t.times(await (await t.worker()).workAt(HOUR + 60))).toHaveLength(1);
      },
    );

    test("a missing job or fire time, or a corrupt calendar or run, stops nothing else", async () => {
      await t.api.putCalendar({ calendar: { name: "off", monthly: { daysOfMonth: [31] } } });
      const requests = ["orphan", "timeless", "good"].map((name) => job(name, t.once(10)));
      await t.api.scheduleJobs({ requests: [...requests, job("run", t.once(0))] });
      await t.schedule("calendar", every(DAY, { calendar: "off", startTime: t.at(5) }));
      await t.settle();
      await t.downUntil(10, async () => {
        await t.database.query("DELETE FROM DETENT_JOBS WHERE JOB_NAME = 'orphan'");
        await update("QRTZ_TRIGGERS", "NEXT_FIRE_TIME = NULL", "JOB_NAME = 'timeless'");
        await update("QRTZ_CALENDARS", "CALENDAR = '{'", "TRUE");
        await update("DETENT_RUNS", "DETAIL = '{'", "TRUE");
      });
      expect(names(await (await t.worker()).workAt(10))).toEqual(["good"]);
      const broken = await t.database.query(
        "SELECT JOB_NAME FROM QRTZ_TRIGGERS WHERE TRIGGER_STATE = 'ERROR' ORDER BY 1",
      );
      expect(broken.map((row) => row.JOB_NAME)).toEqual(["calendar", "orphan", "timeless"]);
      expect(await t.runs("QUEUED", "EXECUTING")).toEqual([]);
    });

    test("a loop that stalls fails the liveness check", async ({ onTestFinished }) => {
      const { engine, nodes } = t;
      await t.schedule("a", t.once(1));
      const gate = Promise.withResolvers<void>();
      const transaction = engine.db.transaction.bind(engine.db);
      const stuck = vi
        .spyOn(engine.db, "transaction")
        .mockImplementation((work) => gate.promise.then(() => transaction(work)));
      const release = () => {
        vi.restoreAllMocks();
        gate.resolve();
      };
      onTestFinished(release);
      t.setClock(2);
      await until(() => stuck.mock.calls.length > 0);
      const status = async () => (await fetch(`${nodes[0]?.server.url}/healthz`)).status;
      expect(await status()).toBe(200);
      const now = performance.now.bind(performance);
      vi.spyOn(performance, "now").mockImplementation(() => now() + STALL_MS);
      const { problem } = engine.health();
      const stalled = await status();
      release();
      expect([stalled, problem]).toEqual([503, expect.stringMatching("loop has stalled")]);
    });
  });
});
