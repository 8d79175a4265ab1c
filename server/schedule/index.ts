// Pure time arithmetic: no clock is read, and nothing is stored.

export { checkCalendar, compileCalendar, excludedBy } from "./calendar.ts";
export { describe } from "./describe.ts";
export { begin, fireTimes, goOnAfter, isOneShot, isOverBy, isRelative, oneShotTime, skipThrough } from "./progress.ts";
export { SlotGrid } from "./slot-grid.ts";
export { misfirePolicyOfQuartz, step } from "./step.ts";
export { checkTiming, withoutBounds } from "./timing.ts";
export * from "./types.ts";
export { formatInstant, wallTimeToInstant } from "./zone.ts";
export { ZONE_RULES } from "./zone-rules.ts";
