// What a namespace holds besides jobs: its pause, its handlers' limits and its groups.

import type { Stamp } from "./job.ts";

export interface HandlerSettings {
  /** 0 for no limit, as is `rate`. */
  maxConcurrency: number;
  rate: number;
  ratePeriodMs: number;
  /** Absent for no limit, as is `ratePerTenant`, so that the digests of older requests still match. */
  maxConcurrencyPerTenant?: number;
  ratePerTenant?: number;
  paused?: Stamp;
}

/** Nodes keep a copy, and read it again when SETTINGS_VERSION has changed. */
export interface Settings {
  paused?: Stamp;
  handlers: Map<string, HandlerSettings>;
  /** The latest pauses of handlers and of the namespace that have ended. Blocked triggers record their slots only later. */
  pastPauses: PastPause[];
}

export interface PastPause extends Stamp {
  /** Null for the namespace. */
  handler: string | null;
  resumedTime: number;
}

export interface Group {
  paused?: Stamp;
  version?: bigint;
}

export const NO_SETTINGS: Settings = { handlers: new Map(), pastPauses: [] };

export function isPaused(settings: Settings, handler: string): boolean {
  return settings.paused !== undefined || settings.handlers.get(handler)?.paused !== undefined;
}

export const isLimited = (settings?: HandlerSettings): settings is HandlerSettings =>
  settings !== undefined && (settings.maxConcurrency > 0 || settings.rate > 0);

export const limitsTenants = (settings?: HandlerSettings): boolean =>
  Boolean(settings?.maxConcurrencyPerTenant || settings?.ratePerTenant);

/** Whether any limit applies to a run or a job. Such a run starts only through its queue. */
export function isUnderLimit(
  { handlers }: Settings,
  { handler, tenant }: { handler: string; tenant?: string },
): boolean {
  const limits = handlers.get(handler);
  return isLimited(limits) || (tenant !== undefined && limitsTenants(limits));
}
