// A trigger as a row of QRTZ_TRIGGERS. What Quartz has a column for is read from that column, so that an operator's
// UPDATE takes effect; the rest is JSON in OPTIONS.

import { NO_DATA } from "../domain/job.ts";
import type { Trigger } from "../domain/trigger.ts";
import { messageOf } from "../errors.ts";
import { DEFAULT_MISFIRE, type Misfire, type MisfirePolicy, type Schedule, type Timing } from "../schedule/index.ts";
import { compactJson, decodePause, parseData, parseObject, pauseColumns } from "./columns.ts";
import type { TriggerRow } from "./tables.ts";

/** As the author gave them. START_TIME and REPEAT_COUNT hold what a misfire may since have made of them. */
interface Options extends Pick<Timing, "startTime" | "jitterMs">, Partial<Omit<Misfire, "policy">> {
  schedule?: Partial<Schedule>;
}

/** What most triggers do not need. */
type Detail = Pick<Trigger, "hold" | "endedByHandler"> & Pick<Trigger["progress"], "owed">;

const TYPES = {
  once: "SIMPLE",
  interval: "SIMPLE",
  cron: "CRON",
  calendarInterval: "CAL_INT",
  dailyWindow: "DAILY_I",
  recurrence: "RRULE",
} as const;

/** Quartz's codes. It has none for a simple trigger that skips and keeps no count, so that takes the next one free. */
const SIMPLE_CODES: Record<MisfirePolicy, number> = {
  catchUp: -1,
  fireOnce: 1,
  nowWithExistingCount: 2,
  nowWithRemainingCount: 3,
  nextWithRemainingCount: 4,
  nextWithExistingCount: 5,
  skip: 6,
};
const OTHER_CODES: Partial<Record<MisfirePolicy, number>> = { catchUp: -1, fireOnce: 1, skip: 2 };
const codesOf = (type: string) => (type === "SIMPLE" ? SIMPLE_CODES : OTHER_CODES);

/** The columns that firing changes. */
export function stateColumns(trigger: Trigger) {
  const { progress, hold, endedByHandler } = trigger;
  const { owed } = progress;
  return {
    TRIGGER_STATE: trigger.state,
    NEXT_FIRE_TIME: progress.next,
    PREV_FIRE_TIME: progress.previous,
    START_TIME: progress.start,
    REPEAT_COUNT: progress.repeatCount ?? -1,
    TIMES_TRIGGERED: progress.timesTriggered,
    ACQUIRED_BY: trigger.acquiredBy ?? null,
    WAS_BLOCKED: trigger.wasBlocked ? (1 as const) : (0 as const),
    EXCLUDED_TIME: trigger.excludedTime ?? null,
    ERROR: trigger.error ?? null,
    MARK: trigger.mark ?? null,
    DETAIL: hold || endedByHandler || owed ? JSON.stringify({ hold, endedByHandler, owed } satisfies Detail) : null,
    ...pauseColumns(trigger.paused),
  };
}

export function encodeTrigger(trigger: Trigger): TriggerRow {
  const { key, timing, misfire, priority, data, description } = trigger.spec;
  const { kind, at, expression, rule, zone, everyMs, ...rest } = timing.schedule as Schedule &
    Partial<{ at: number; expression: string; rule: string; zone: string; everyMs: number }>;
  const options: Options = {
    schedule: Object.keys(rest).length > 0 ? rest : undefined,
    startTime: timing.startTime,
    jitterMs: timing.jitterMs,
    thresholdMs: misfire.thresholdMs === DEFAULT_MISFIRE.thresholdMs ? undefined : misfire.thresholdMs,
    catchUpWindowMs: misfire.catchUpWindowMs === DEFAULT_MISFIRE.catchUpWindowMs ? undefined : misfire.catchUpWindowMs,
  };
  const startMayMove = at !== trigger.progress.start || misfire.policy.startsWith("now");
  if (at !== undefined && startMayMove) options.schedule = { at };
  return {
    TRIGGER_ID: trigger.id,
    SCHED_NAME: trigger.namespace,
    TRIGGER_GROUP: key.group,
    TRIGGER_NAME: key.name,
    JOB_ID: trigger.jobId,
    JOB_GROUP: trigger.jobKey.group,
    JOB_NAME: trigger.jobKey.name,
    PRIORITY: priority,
    TRIGGER_TYPE: TYPES[kind],
    END_TIME: timing.endTime ?? null,
    CALENDAR_NAME: timing.calendar ?? null,
    MISFIRE_INSTR: codesOf(TYPES[kind])[misfire.policy] ?? 0,
    CRON_EXPRESSION: expression ?? rule ?? null,
    TIME_ZONE_ID: zone ?? null,
    REPEAT_INTERVAL: everyMs ?? 0,
    OPTIONS: compactJson(options),
    JOB_DATA: compactJson(data),
    DESCRIPTION: description || null,
    ...stateColumns(trigger),
  };
}

function decodeSchedule(row: TriggerRow, rest: object | undefined): Schedule {
  const zone = row.TIME_ZONE_ID ?? "UTC";
  const everyMs = row.REPEAT_INTERVAL;
  switch (row.TRIGGER_TYPE) {
    case "SIMPLE":
      return everyMs === 0 && row.REPEAT_COUNT <= 0
        ? { kind: "once", at: row.START_TIME, ...rest }
        : { kind: "interval", everyMs, ...rest };
    case "CRON":
      return { kind: "cron", expression: row.CRON_EXPRESSION ?? "", zone };
    case "CAL_INT":
      return { kind: "calendarInterval", zone, ...rest } as Schedule;
    case "DAILY_I":
      return { kind: "dailyWindow", everyMs, zone, ...rest } as Schedule;
    case "RRULE":
      return { kind: "recurrence", rule: row.CRON_EXPRESSION ?? "", zone };
    default:
      throw new Error(`TRIGGER_TYPE ${JSON.stringify(row.TRIGGER_TYPE)} is unknown`);
  }
}

function decodeMisfire(row: TriggerRow, { thresholdMs, catchUpWindowMs }: Options): Misfire {
  // 0 is Quartz's "smart" policy, which is its default.
  const isDefault = row.MISFIRE_INSTR === 0 || row.MISFIRE_INSTR === 1;
  if (isDefault && thresholdMs === undefined && catchUpWindowMs === undefined) return DEFAULT_MISFIRE;
  const codes = Object.entries(codesOf(row.TRIGGER_TYPE));
  const policy = isDefault ? "fireOnce" : codes.find(([, code]) => code === row.MISFIRE_INSTR)?.[0];
  if (!policy) throw new Error(`MISFIRE_INSTR ${row.MISFIRE_INSTR} is unknown`);
  return {
    policy: policy as MisfirePolicy,
    thresholdMs: thresholdMs ?? DEFAULT_MISFIRE.thresholdMs,
    catchUpWindowMs: catchUpWindowMs ?? DEFAULT_MISFIRE.catchUpWindowMs,
  };
}

/** Never throws: a corrupt trigger must stop nothing else, and can still be rescheduled or removed. */
export function decodeTrigger(row: TriggerRow): Trigger {
  const trigger: Trigger = {
    id: row.TRIGGER_ID,
    namespace: row.SCHED_NAME,
    jobId: row.JOB_ID,
    jobKey: { group: row.JOB_GROUP, name: row.JOB_NAME },
    spec: {
      key: { group: row.TRIGGER_GROUP, name: row.TRIGGER_NAME },
      timing: { schedule: { kind: "once", at: 0 } },
      misfire: DEFAULT_MISFIRE,
      priority: row.PRIORITY,
      data: NO_DATA,
      description: row.DESCRIPTION ?? "",
    },
    progress: {
      start: row.START_TIME,
      next: row.NEXT_FIRE_TIME,
      previous: row.PREV_FIRE_TIME,
      timesTriggered: row.TIMES_TRIGGERED,
      repeatCount: row.REPEAT_COUNT < 0 ? null : row.REPEAT_COUNT,
    },
    mark: row.MARK ?? undefined,
    // Firing copies the trigger and sets `hold`, and a copy that gains a property is several times slower to make.
    hold: undefined,
    state: row.TRIGGER_STATE,
    acquiredBy: row.ACQUIRED_BY ?? undefined,
    wasBlocked: row.WAS_BLOCKED === 1,
    excludedTime: row.EXCLUDED_TIME ?? undefined,
    paused: decodePause(row),
    error: row.TRIGGER_STATE === "ERROR" ? (row.ERROR ?? "its state was set to ERROR in SQL") : undefined,
  };
  try {
    if (row.DETAIL !== null) {
      const { hold, endedByHandler, owed } = parseObject<Detail>("DETAIL", row.DETAIL);
      Object.assign(trigger, { hold, endedByHandler, progress: { ...trigger.progress, owed } });
    }
    const options = parseObject<Options>("OPTIONS", row.OPTIONS);
    const timing: Timing = { schedule: decodeSchedule(row, options.schedule) };
    if (options.startTime !== undefined) timing.startTime = options.startTime;
    if (row.END_TIME !== null) timing.endTime = row.END_TIME;
    if (options.jitterMs !== undefined) timing.jitterMs = options.jitterMs;
    if (row.CALENDAR_NAME !== null) timing.calendar = row.CALENDAR_NAME;
    trigger.spec.misfire = decodeMisfire(row, options);
    trigger.spec.data = parseData(row.JOB_DATA);
    trigger.spec.timing = timing;
  } catch (error) {
    trigger.corrupt = messageOf(error);
  }
  return trigger;
}
