// What kept a trigger from firing, and when. A slot that is skipped takes the cause of the first hindrance that covers it.

import type { SkipCause } from "../run.ts";
import { isUnderLimit, type Settings } from "../settings.ts";
import type { Pause, Trigger } from "../trigger.ts";

export interface Hindrance {
  /** Both ends are included. */
  from: number;
  until: number;
  cause: SkipCause;
}

export interface Circumstances {
  settings: Settings;
  /** Since when each handler of a blocked trigger has had a watcher. One that has none is absent. */
  watchedSince: Map<string, number>;
}

export const upTo = (until: number, cause: SkipCause): Hindrance => ({ from: -Infinity, until, cause });
export const otherwise = (cause: SkipCause): Hindrance => upTo(Infinity, cause);

/** A pause that was made in SQL has no author. */
export function pauseCause({ subject, actor, time }: Pause): SkipCause {
  return actor ? { reason: "paused", subject, by: { actor, time } } : { reason: "paused" };
}

/** The handler's own latest pause, whether it stands or has ended. */
export function latestPauseOf(settings: Settings, handler: string): Pause | undefined {
  return pausesOfHandler(settings, handler)
    .filter(({ subject }) => subject !== "namespace")
    .sort((a, b) => a.time - b.time)
    .at(-1);
}

function pausesOfHandler({ paused, handlers, pastPauses }: Settings, handler: string): Pause[] {
  const subjectOf = (name: string | null) => (name === null ? "namespace" : `handler ${name}`);
  const own = handlers.get(handler)?.paused;
  return [
    ...pastPauses
      .filter((pause) => (pause.handler ?? handler) === handler)
      .map((pause) => ({ ...pause, subject: subjectOf(pause.handler) })),
    ...(own ? [{ ...own, subject: subjectOf(handler) }] : []),
    ...(paused ? [{ ...paused, subject: subjectOf(null) }] : []),
  ];
}

export function hindrancesOf(
  trigger: Trigger,
  job: { handler: string; tenant?: string },
  { settings, watchedSince }: Circumstances,
): Hindrance[] {
  const pauses = [...(trigger.hold ? [trigger.hold] : []), ...pausesOfHandler(settings, job.handler)];
  const hindrances = pauses.map((pause) => ({
    from: pause.time,
    until: pause.resumedTime ?? Infinity,
    cause: pauseCause(pause),
  }));
  if (!trigger.wasBlocked) return hindrances;
  return [
    ...hindrances,
    upTo(watchedSince.get(job.handler) ?? Infinity, { reason: "no watcher" }),
    otherwise({ reason: "backlog", subject: isUnderLimit(settings, job) ? "limit" : undefined }),
  ];
}
