import moment from "moment-timezone";
import { DAY, MINUTE, quote } from "./time.ts";
import { ScheduleError } from "./types.ts";

/** A stretch of time, `start` included and `end` not, in which a zone's clocks read instant + offset. */
export interface Period {
  start: number;
  end: number;
  offset: number;
  /** Less than `offset` when the period opens with a gap, and more when it opens with an overlap. */
  offsetBefore: number;
}

/** A zone's rules. They come from moment-timezone, because runtimes disagree and a cluster must not. */
export class Zone {
  readonly name: string;
  readonly #periods: Period[];
  #recent: Period;

  constructor({ name, untils, offsets }: moment.MomentZone) {
    const offsetAt = (index: number) => Math.round(-(offsets[Math.max(index, 0)] as number) * MINUTE);
    this.name = name;
    this.#periods = untils.map((end, index) => ({
      start: untils[index - 1] ?? Number.NEGATIVE_INFINITY,
      end,
      offset: offsetAt(index),
      offsetBefore: offsetAt(index - 1),
    }));
    this.#recent = this.#periods[0] as Period;
  }

  periodAt(instant: number): Period {
    if (instant >= this.#recent.start && instant < this.#recent.end) return this.#recent;
    let low = 0;
    let high = this.#periods.length - 1;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (instant < (this.#periods[middle] as Period).end) high = middle;
      else low = middle + 1;
    }
    this.#recent = this.#periods[low] as Period;
    return this.#recent;
  }

  wallAt(instant: number): number {
    return instant + this.periodAt(instant).offset;
  }

  /** The highest reading so far. It stands still while the clocks repeat an hour. */
  wallReachedAt(instant: number): number {
    const { start, offset, offsetBefore } = this.periodAt(instant);
    return Math.max(instant + offset, start + offsetBefore - 1);
  }

  /** When the clocks first reach a reading: the first pass of a repeated time, or the end of a gap. */
  instantOf(wall: number): number {
    if (!Number.isFinite(wall)) return wall;
    let period = this.periodAt(wall - DAY);
    while (wall - period.offset >= period.end) period = this.periodAt(period.end);
    return Math.max(wall - period.offset, period.start);
  }
}

const spellings = new Map(moment.tz.names().map((name) => [name.toLowerCase(), name]));
const zones = new Map<string, Zone>();

/** Finds a zone by its IANA name, in any case. No name means UTC. */
export function zoneNamed(name: string, field: string): Zone {
  const known = zones.get(name);
  if (known) return known;
  const spelling = spellings.get(String(name).trim().toLowerCase() || "utc");
  if (spelling === undefined) {
    throw new ScheduleError(field, `unknown time zone ${quote(String(name))}; use an IANA name such as "Asia/Seoul"`);
  }
  const zone = zones.get(spelling) ?? new Zone(moment.tz.zone(spelling) as moment.MomentZone);
  zones.set(spelling, zone);
  return zone;
}

/** A repeated reading means its first pass, and one inside a gap means the first instant after the gap. */
export function wallTimeToInstant(wallMs: number, zone: string): number {
  return zoneNamed(zone, "time_zone").instantOf(wallMs);
}

/** For example, "2027-01-04 09:00:00 KST". */
export function formatInstant(instant: number, zone: string): string {
  const layout = instant % 1000 === 0 ? "YYYY-MM-DD HH:mm:ss z" : "YYYY-MM-DD HH:mm:ss.SSS z";
  return moment.tz(instant, zoneNamed(zone, "time_zone").name).format(layout);
}
