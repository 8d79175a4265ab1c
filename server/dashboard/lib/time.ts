import { type Duration, durationMs, type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import { useInterval, useLocalStorage } from "@mantine/hooks";
import { createContext, use, useState } from "react";

export const minuteMs = 60_000;
export const hourMs = 60 * minuteMs;

export const localZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The zone in which times are shown and typed: UTC or the browser's. */
export const ZoneContext = createContext("UTC");
export const useZone = () => use(ZoneContext);

export function useZonePreference(): [zone: string, toggle: () => void] {
  const [utc, setUtc] = useLocalStorage({ key: "detent.utc", defaultValue: false, getInitialValueInEffect: false });
  return [utc ? "UTC" : localZone, () => setUtc(!utc)];
}

let clockOffsetMs = 0;

export function setServerTime(ms: number): void {
  clockOffsetMs = ms - Date.now();
}

/** The database's time, which is the one that decides what is due. The browser's own may be wrong. */
export const serverNow = () => Date.now() + clockOffsetMs;

/** The server's time, rounded down to a step. The component renders again when it changes. */
export function useNow(stepMs: number): number {
  const read = () => Math.floor(serverNow() / stepMs) * stepMs;
  const [, setNow] = useState(read);
  useInterval(() => setNow(read()), 1000, { autoInvoke: true });
  return read();
}

export const msOf = (time: Timestamp | undefined) => (time ? timestampMs(time) : 0);
export const lengthMs = (length: Duration | undefined) => (length ? durationMs(length) : 0);

/** As "2027-03-01 09:00:00", which is how the SQL files and the command print times too. */
export function formatTime(ms: number, zone: string): string {
  const offsetMs = zone === "UTC" ? 0 : new Date(ms).getTimezoneOffset() * minuteMs;
  return new Date(ms - offsetMs).toISOString().slice(0, 19).replace("T", " ");
}

export const formatClock = (ms: number, zone: string) => formatTime(ms, zone).slice(11, 16);

/** Converts between an instant and the value of a datetime-local input. */
export const toTimeInput = (ms: number, zone: string) => formatTime(ms, zone).replace(" ", "T");
export const fromTimeInput = (value: string, zone: string) => Date.parse(zone === "UTC" ? `${value}Z` : value);

const units = [
  ["d", 24 * hourMs],
  ["h", hourMs],
  ["min", minuteMs],
  ["s", 1000],
] as const;

/** A length of time in its largest unit, as "1.5 h". */
export function formatLength(ms: number): string {
  const [unit, unitMs] = units.find(([, unitMs]) => Math.abs(ms) >= unitMs) ?? ["ms", 1];
  const count = ms / unitMs;
  return `${Number(count.toFixed(Math.abs(count) < 10 ? 1 : 0))} ${unit}`;
}

export function formatRelative(ms: number, now: number): string {
  const seconds = Math.round(Math.abs(ms - now) / 1000);
  if (seconds === 0) return "now";
  return ms > now ? `in ${formatLength(seconds * 1000)}` : `${formatLength(seconds * 1000)} ago`;
}
