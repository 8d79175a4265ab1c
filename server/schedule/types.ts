// Instants are epoch milliseconds, and zones are IANA names.

export type CalendarUnit = "second" | "minute" | "hour" | "day" | "week" | "month" | "year";

/** Monday is 1 and Sunday is 7, as in ISO 8601. */
export type Weekday = 1 | 2 | 3 | 4 | 5 | 6 | 7;

/** A `repeatCount` of n means n + 1 fires; without one a schedule repeats for ever. */
export type Schedule =
  | { kind: "once"; at: number }
  | { kind: "interval"; everyMs: number; repeatCount?: number }
  | { kind: "cron"; expression: string; zone: string }
  | {
      kind: "calendarInterval";
      every: number;
      unit: CalendarUnit;
      zone: string;
      /** Days and weeks are exact multiples of 24 hours, so the wall time moves with daylight saving. */
      driftWithDaylightSaving?: true;
      skipDayIfHourDoesNotExist?: true;
    }
  | {
      kind: "dailyWindow";
      everyMs: number;
      /** Both ends are wall times, counted from midnight, and inclusive. */
      fromMs: number;
      toMs: number;
      weekdays: Weekday[];
      zone: string;
      repeatCount?: number;
    }
  | RecurrenceSchedule;

export interface RecurrenceSchedule {
  kind: "recurrence";
  /** An RFC 5545 rule, with any DTSTART, RDATE and EXDATE lines. */
  rule: string;
  zone: string;
}

/** Everything that decides when a trigger fires, as its author gave it. */
export interface Timing {
  schedule: Schedule;
  /** When absent, the trigger starts when it is stored. */
  startTime?: number;
  endTime?: number;
  jitterMs?: number;
  /** The name of an exclusion calendar. */
  calendar?: string;
}

/** The last four are Quartz's instructions for counted intervals. */
export type MisfirePolicy =
  | "fireOnce"
  | "skip"
  | "catchUp"
  | "nowWithExistingCount"
  | "nowWithRemainingCount"
  | "nextWithExistingCount"
  | "nextWithRemainingCount";

export interface Misfire {
  policy: MisfirePolicy;
  /** An occurrence that is later than this has misfired. */
  thresholdMs: number;
  /** How far back `catchUp` reaches. */
  catchUpWindowMs: number;
}

export const DEFAULT_MISFIRE: Misfire = { policy: "fireOnce", thresholdMs: 60_000, catchUpWindowMs: 86_400_000 };

/** What a calendar excludes, read in its own zone. */
export type Exclusion =
  | { kind: "holiday"; dates: string[] }
  | { kind: "annual"; monthDays: string[] }
  | { kind: "weekly"; weekdays: Weekday[] }
  | { kind: "monthly"; daysOfMonth: number[] }
  | { kind: "daily"; fromMs: number; toMs: number; invert: boolean }
  | { kind: "cron"; expression: string };

export interface Calendar {
  name: string;
  description: string;
  zone: string;
  exclusion: Exclusion;
  /** The name of a calendar whose exclusions also apply. */
  base?: string;
}

/** Whether a time is excluded, and a later time before which that answer holds. */
export interface Stretch {
  excluded: boolean;
  until: number;
}

/** A calendar in the compact form that searches use. */
export interface CompiledCalendar extends Pick<Calendar, "name" | "base"> {
  /** The memory that its dates or its expression take. */
  bytes: number;
  stretchAt(instant: number): Stretch;
}

/** A timing with all that is needed to evaluate it. */
export interface Plan {
  timing: Timing;
  misfire: Misfire;
  /** The timing's calendar, followed by its bases. */
  calendars: readonly CompiledCalendar[];
  /** Spreads jitter: the same seed always gives the same fire times. */
  seed: string;
}

/** How far a trigger has come. These are Quartz's columns, with Quartz's meanings. */
export interface Progress {
  /** The instant that slots are counted from. */
  start: number;
  /** With jitter applied; null once the trigger has finished. */
  next: number | null;
  previous: number | null;
  timesTriggered: number;
  /** Null for no limit. Some misfire policies rewrite it, together with `start`. */
  repeatCount: number | null;
  owed?: OwedSlots;
  /** For a backfill, and never stored: the slots reach back to this instant, and are still counted from `start`. */
  reachesBackTo?: number;
}

/** What a trigger took over from one with another schedule: through `until`, it has these slots and no others. */
export interface OwedSlots {
  /** Ascending. */
  slots: number[];
  until: number;
}

/** Consecutive occurrences that will not run. */
export interface Skipped {
  first: number;
  last: number;
  count: number;
  /** Set where counting exactly would take time in proportion to the range. */
  estimated?: true;
}

export interface Step {
  /** The scheduled time of the occurrence to run, if there is one. */
  fire?: number;
  skipped?: Skipped;
  progress: Progress;
}

/** A schedule or calendar that cannot be used. `field` is its path in the API's Trigger or Calendar message. */
export class ScheduleError extends Error {
  override readonly name = "ScheduleError";
  readonly field: string;

  constructor(field: string, message: string) {
    super(message);
    this.field = field;
  }
}

/** The instants that a schedule names, before its bounds, calendars and jitter are applied. */
export interface Slots {
  /** The first slot that is later than an instant, or NEVER. */
  after(instant: number): number;
  /** How many slots lie in (from, to]. It may take time for each day of the range. */
  count(from: number, to: number): number;
  /** Set where `count` takes the same time for any range. */
  evenlySpaced?: true;
}
