// Recurrence rules through the whole engine. Each test begins on a Monday at 00:00 UTC.

import { expect, test } from "vitest";
import { DAY, HOUR, type Json, key, onEachStore, range, refusal, WEEK } from "./support.ts";

const rule = (text: string, more?: Json) => ({ recurrence: { rule: text }, ...more });
const REPLACE = { replace: true };

onEachStore((t) => {
  const basic = (seconds: number) => t.at(seconds).replace(/[-:]|\.000/g, "");

  test("a rule with no start is unchanged at each start-up, and its COUNT does not begin again", async () => {
    const worker = await t.worker();
    const submit = (text = "FREQ=HOURLY;COUNT=3", more?: Json) => t.schedule("a", rule(text, more), {}, REPLACE);
    t.setClock(0.25);
    expect((await submit()).outcome).toBe("EDIT_OUTCOME_CREATED");
    expect(t.times(await worker.workAt(1, HOUR + 1))).toEqual([1, HOUR + 1]);
    t.setClock(HOUR + 500);
    expect((await submit("rrule:count=3; freq=hourly;")).outcome).toBe("EDIT_OUTCOME_UNCHANGED");
    expect(t.times(await worker.workAt(2 * HOUR + 1, 3 * HOUR + 1))).toEqual([2 * HOUR + 1]);
    expect(await submit()).toMatchObject({
      outcome: "EDIT_OUTCOME_UNCHANGED",
      triggers: [{ noFireReason: "NO_FIRE_REASON_SPENT" }],
    });
    expect(await worker.workAt(4 * HOUR + 1, DAY)).toEqual([]);
  });

  test("a rule keeps its rhythm when its dates or its end change, and starts anew when its pattern does", async () => {
    const worker = await t.worker();
    const submit = (text: string) => t.schedule("a", rule(text), { durable: true }, REPLACE);
    await submit("FREQ=DAILY;INTERVAL=2;BYHOUR=9;COUNT=3");
    expect(t.times(await worker.workAt(9 * HOUR, DAY))).toEqual([9 * HOUR]);
    await submit(`FREQ=DAILY;INTERVAL=2;BYHOUR=9;COUNT=4\nEXDATE:${basic(2 * DAY + 9 * HOUR)}`);
    const days = range(7).map((n) => (n + 2) * DAY + 9 * HOUR);
    expect(t.times(await worker.workAt(...days))).toEqual([4 * DAY + 9 * HOUR, 6 * DAY + 9 * HOUR]);
    await submit("FREQ=DAILY;INTERVAL=3;BYHOUR=10");
    expect(await t.nextOf("a")).toBe(8 * DAY + 10 * HOUR);
  });

  test("an old event owes nothing, reads back as it is stored, and can be backfilled", async () => {
    const worker = await t.worker();
    const excluded = range(1000).map((n) => basic(n * WEEK + 9 * HOUR));
    const pasted = `DTSTART;TZID=Asia/Seoul:20190107T180000\r\nRRULE:FREQ=DAILY\r\nEXDATE:${excluded.join(",\r\n ")}`;
    await t.schedule("a", rule(pasted));
    expect(t.times(await worker.workAt(0, 9 * HOUR, DAY + 9 * HOUR))).toEqual([DAY + 9 * HOUR]);
    const [{ recurrence, summary }] = await t.triggersOf("a");
    expect(recurrence.timeZone).toBe("Asia/Seoul");
    expect(summary).toBe(
      "Every day at 18:00 (Asia/Seoul), counted from 2019-01-07 18:00:00 KST, except on 1000 listed dates",
    );
    expect((await t.schedule("a", { recurrence })).outcome).toBe("EDIT_OUTCOME_UNCHANGED");
    const backfill = { triggerKey: key("a"), startTime: t.at(-DAY), endTime: t.at(DAY + 9 * HOUR), runForgotten: true };
    await t.api.backfillTrigger(backfill);
    expect(t.times(await worker.workAt(DAY + 10 * HOUR))).toEqual([9 * HOUR - DAY]);
    const { evidence } = await t.api.explain({ key: key("a") });
    expect(evidence.join("\n")).toContain("(DTSTART:20190107T180000 RRULE:FREQ=DAILY EXDATE:");
  });

  test("a backfill reaches back in step with a rule that has no start, unless it has a COUNT", async () => {
    const worker = await t.worker();
    for (const [name, count] of Object.entries({ endless: "", counted: ";COUNT=5" })) {
      await t.schedule(name, rule(`FREQ=DAILY;INTERVAL=2;BYHOUR=9${count}`));
      await t.api.backfillTrigger({
        triggerKey: key(name),
        startTime: t.at(-5 * DAY),
        endTime: t.at(0),
        runForgotten: true,
      });
    }
    expect(t.times(await worker.workAt(0)).sort((a, b) => Number(a) - Number(b))).toEqual([
      9 * HOUR - 4 * DAY,
      9 * HOUR - 2 * DAY,
    ]);
  });

  test("a calendar, jitter and an outage leave each slot one run or one record", async () => {
    await t.api.putCalendar({ calendar: { name: "off", weekly: { daysOfWeek: ["DAY_OF_WEEK_TUESDAY"] } } });
    const more = { calendar: "off", jitter: "60s", misfire: { policy: "MISFIRE_POLICY_SKIP", threshold: "120s" } };
    await t.schedule("a", rule("FREQ=DAILY;BYHOUR=9,15;COUNT=10", more), { durable: true });
    const early = await (await t.worker()).workAt(9 * HOUR + 60, 15 * HOUR + 60);
    await t.downUntil(4 * DAY);
    const late = await (await t.worker()).workAt(4 * DAY, 4 * DAY + 9 * HOUR + 60, 4 * DAY + 15 * HOUR + 60, WEEK);
    const times = t.times([...early, ...late]) as number[];
    expect(times.map((time) => Math.floor(time / HOUR))).toEqual([9, 15, 105, 111]);
    expect(times.some((time) => time % HOUR > 0)).toBe(true);
    expect(await t.skips()).toMatchObject([
      { from: DAY + 9 * HOUR, count: 2, reason: expect.stringContaining("calendar") },
      { from: 2 * DAY + 9 * HOUR, count: 4, reason: expect.stringContaining("misfire") },
    ]);
    const { summary } = await t.api.explain({ key: key("a"), at: t.at(DAY + 15 * HOUR) });
    expect(summary).toContain("calendar");
  });

  test("a rule that never fires is refused, and one that has ended previews as empty", async () => {
    for (const text of ["FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30", "FREQ=DAILY;UNTIL=20200101"]) {
      expect(await refusal(t.schedule("a", rule(text)))).toBe("InvalidArgument NEVER_FIRES");
      expect(await refusal(t.api.previewSchedule({ trigger: rule(text) }))).toBe("InvalidArgument NEVER_FIRES");
    }
    const ended = rule("DTSTART:20200101T090000Z\nRRULE:FREQ=DAILY;COUNT=3");
    expect(await refusal(t.schedule("a", ended))).toBe("InvalidArgument NEVER_FIRES");
    expect((await t.api.previewSchedule({ trigger: ended })).fireTimes).toEqual([]);
    await expect(t.schedule("a", rule("FREQ=OFTEN"))).rejects.toThrow("triggers[0].recurrence.rule");
  });

  test("a start-up does not fail over a rule that ended before Detent's memory", async () => {
    const memory = [t.namespace, Date.parse(t.at(-DAY))];
    await t.database.query("INSERT INTO DETENT_MEMORY (SCHED_NAME, FORGOTTEN_THROUGH) VALUES (?, ?)", memory);
    const { triggers } = await t.schedule("a", rule("DTSTART:20200101T090000Z\nRRULE:FREQ=DAILY;COUNT=3"));
    expect(triggers).toMatchObject([{ noFireReason: "NO_FIRE_REASON_FORGOTTEN" }]);
  });

  test("a rule that was damaged in SQL stops only its trigger, and can be replaced", async () => {
    await t.schedule("a", rule("FREQ=DAILY;BYHOUR=9"));
    await t.database.query("UPDATE QRTZ_TRIGGERS SET CRON_EXPRESSION = 'FREQ=OFTEN' WHERE SCHED_NAME = ?", [
      t.namespace,
    ]);
    await t.moveTo(9 * HOUR);
    expect(await t.triggersOf("a")).toMatchObject([
      { state: "TRIGGER_STATE_ERROR", error: expect.stringContaining("OFTEN") },
    ]);
    await t.schedule("a", rule("FREQ=DAILY;BYHOUR=10"), {}, REPLACE);
    expect(await t.nextOf("a")).toBe(10 * HOUR);
  });
});
