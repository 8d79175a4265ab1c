// The API's values in words. Each gives "" for a value that is absent.

import { type Duration, durationMs, type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import prettyMs from "pretty-ms";
import { EditOutcome } from "../../gen/detent/v1/edits_pb.ts";
import { type Stamp, type Trigger, TriggerState } from "../../gen/detent/v1/job_pb.ts";
import { whyNoFire } from "../reasons.ts";
import type { Zone } from "./input/time.ts";
import { type Key, type Words, wordsOf } from "./input/values.ts";
import { count } from "./output.ts";

/** As it would be typed. */
export function showKey(key: Key | undefined): string {
  return key?.name ? `${key.group.replace(/[\\/]/g, "\\$&")}/${key.name}` : "";
}

export function showWord(values: Words<number>, value: number): string {
  return [...wordsOf(values)].find(([, each]) => each === value)?.[0] ?? "";
}

export function showTime(time: Timestamp | undefined, zone: Zone): string {
  return time ? zone.format(timestampMs(time)) : "";
}

export function showDuration(duration: Duration | undefined): string {
  return duration ? prettyMs(durationMs(duration)) : "";
}

/** "in 9m 58s" or "3h 5m ago". */
export function showDistance(time: Timestamp | undefined): string {
  if (!time) return "";
  const ahead = timestampMs(time) - Date.now();
  const span = prettyMs(Math.round(Math.abs(ahead) / 1000) * 1000, { unitCount: 2 });
  if (Math.abs(ahead) < 500) return "now";
  return ahead > 0 ? `in ${span}` : `${span} ago`;
}

export function showMoment(time: Timestamp | undefined, zone: Zone): string {
  return time ? `${showTime(time, zone)} (${showDistance(time)})` : "";
}

export function showStamp(stamp: Stamp | undefined, zone: Zone): string {
  return stamp ? `by ${stamp.actor} at ${showTime(stamp.time, zone)}` : "";
}

export function showData(data: Record<string, string>): string {
  return Object.keys(data).length > 0 ? JSON.stringify(data) : "";
}

/** Keeps free text from stretching a table. */
export function clip(text: string, length = 80): string {
  return text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;
}

export function showNextFire(trigger: Trigger, zone: Zone): string {
  const name = `Trigger ${showKey(trigger.key)}`;
  if (trigger.state === TriggerState.PAUSED) return `${name} is paused.`;
  if (trigger.state === TriggerState.ERROR) return `${name} is in error: ${trigger.error}`;
  if (trigger.nextFireTime) return `${name} fires at ${showMoment(trigger.nextFireTime, zone)}.`;
  const why = whyNoFire(trigger.noFireReason);
  return why ? `${name} will not fire: ${why}.` : `${name} will not fire again.`;
}

interface Edited {
  outcome: EditOutcome;
  begunRunIds?: string[];
}

/** What an edit did to its subject, and the runs that it came too late for. */
export function showEdit(
  subject: string,
  { outcome, begunRunIds = [] }: Edited,
  verb = showWord(EditOutcome, outcome),
): string[] {
  if (outcome === EditOutcome.STALE) return [`${subject} is unchanged: a newer version stands.`];
  if (outcome === EditOutcome.UNCHANGED) return [`${subject} is unchanged.`];
  return [`${subject} was ${verb}.`, ...showBegun(begunRunIds)];
}

export function showDeleted({ deletedCount, begunRunIds }: { deletedCount: bigint; begunRunIds: string[] }): string[] {
  return [`Deleted ${count(deletedCount, "job")}.`, ...showBegun(begunRunIds)];
}

function showBegun(runIds: string[]): string[] {
  return runIds.length > 0 ? [`${count(runIds.length, "run")} had already begun: ${runIds.join(", ")}`] : [];
}
