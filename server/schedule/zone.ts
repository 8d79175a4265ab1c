import moment from "moment-timezone";
import { JAVA_SHORT_IDS } from "./java-zone-ids.ts";
import { DAY, MINUTE, NEVER, quote } from "./time.ts";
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

  constructor({ name, untils, offsets }: Pick<moment.MomentZone, "name" | "untils" | "offsets">) {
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

/** The offsets of java.time.ZoneId and java.util.TimeZone, which count east of UTC as ISO 8601 does. */
const OFFSET = /^(?:GMT|UTC?)? ?([+−-]) ?(\d\d?)(?::?([0-5]\d)(?::?00)?)?$/i;
const MAX_OFFSET_MINUTES = 18 * 60;

/** Finds a zone by its IANA name, in any case, or by its offset. No name means UTC. */
export function zoneNamed(name: string, field: string): Zone {
  const known = zones.get(name);
  if (known) return known;
  const text = String(name).trim();
  const spelling = spellings.get(text.toLowerCase() || "utc") ?? offsetZoneName(text);
  if (spelling === undefined) throw new ScheduleError(field, `unknown time zone ${quote(text)}; ${adviceFor(text)}`);
  const zone = zones.get(spelling) ?? new Zone(moment.tz.zone(spelling) ?? fixedRules(spelling));
  zones.set(spelling, zone);
  return zone;
}

/** The stored name of a fixed offset, such as "GMT+08:00" for "UTC+8". */
export function offsetZoneName(text: string): string | undefined {
  if (/^(Z|UT)$/i.test(text)) return "UTC";
  const [, sign, hours = "", minutes = "00"] = OFFSET.exec(text) ?? [];
  const total = Number(hours) * 60 + Number(minutes);
  if (!sign || total > MAX_OFFSET_MINUTES) return undefined;
  return total === 0 ? "UTC" : `GMT${sign === "+" ? "+" : "-"}${hours.padStart(2, "0")}:${minutes}`;
}

function fixedRules(name: string): ConstructorParameters<typeof Zone>[0] {
  // The library counts minutes west of UTC.
  return { name, untils: [NEVER], offsets: [-moment.duration(name.slice("GMT".length)).asMinutes()] };
}

/** Abbreviations are only ever suggested: CST, IST and BST each stand for several zones. */
function adviceFor(text: string): string {
  const java = JAVA_SHORT_IDS.get(text.toUpperCase());
  if (java) return `an abbreviation can mean several zones, so use an IANA name, such as "${java}" for Java's meaning`;
  const city = text
    .toLowerCase()
    .replace(/^.*[/\\]/s, "")
    .replace(/[\s-]+/g, "_");
  const similar = [...spellings].find(([name]) => name.endsWith(`/${city}`) && !name.startsWith("etc/"))?.[1];
  return similar ? `write "${similar}"` : 'use an IANA name such as "Asia/Seoul", or an offset such as "GMT+09:00"';
}

/** A repeated reading means its first pass, and one inside a gap means the first instant after the gap. */
export function wallTimeToInstant(wallMs: number, zone: string): number {
  return zoneNamed(zone, "time_zone").instantOf(wallMs);
}

/** For example, "2027-01-04 09:00:00 KST". */
export function formatInstant(instant: number, zoneName: string): string {
  const zone = zoneNamed(zoneName, "time_zone");
  const layout = instant % 1000 === 0 ? "YYYY-MM-DD HH:mm:ss" : "YYYY-MM-DD HH:mm:ss.SSS";
  return `${moment.utc(zone.wallAt(instant)).format(layout)} ${moment.tz.zone(zone.name)?.abbr(instant) ?? zone.name}`;
}
