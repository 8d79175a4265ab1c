// The values of java.time, in ISO 8601. All of them are serialized as `java.time.Ser`: a type byte, then the value.

class Cursor {
  readonly #bytes: Buffer;
  #position = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  int(size: 1 | 2 | 4): number {
    this.#position += size;
    return this.#bytes.readIntBE(this.#position - size, size);
  }

  long(): number {
    return this.int(4) * 2 ** 32 + (this.int(4) >>> 0);
  }

  text(): string {
    const length = this.int(2);
    this.#position += length;
    return this.#bytes.toString("utf8", this.#position - length, this.#position);
  }
}

const pad = (value: number, width = 2) => String(value).padStart(width, "0");
const fraction = (nanos: number) => `.${pad(nanos, 9)}`.replace(/\.?(000)*$/, "");

const date = (at: Cursor) => `${pad(at.int(4), 4)}-${pad(at.int(1))}-${pad(at.int(1))}`;
const dateTime = (at: Cursor) => `${date(at)}T${time(at)}`;

/** Trailing zero parts are left out, and the last part that is written is complemented. */
function time(at: Cursor): string {
  const parts: number[] = [];
  while (parts.length < 3 && !parts.some((part) => part < 0)) parts.push(at.int(1));
  const nanos = parts.some((part) => part < 0) ? 0 : at.int(4);
  return (
    [...parts, 0, 0]
      .slice(0, 3)
      .map((part) => pad(part < 0 ? ~part : part))
      .join(":") + fraction(nanos)
  );
}

function offset(at: Cursor): string {
  const quarterHours = at.int(1);
  const seconds = quarterHours === 127 ? at.int(4) : quarterHours * 900;
  const clock = new Date(Math.abs(seconds) * 1000).toISOString().slice(11, seconds % 60 === 0 ? 16 : 19);
  return seconds === 0 ? "Z" : (seconds < 0 ? "-" : "+") + clock;
}

function duration(at: Cursor): string {
  const [seconds, nanos] = [at.long(), at.int(4)];
  if (seconds < 0 && nanos > 0) return `PT-${-seconds - 1}${fraction(1e9 - nanos)}S`;
  return `PT${seconds}${fraction(nanos)}S`;
}

function zonedDateTime(at: Cursor): string {
  const [local, shift, zone] = [dateTime(at), offset(at), anyType(at)];
  return local + shift + (zone === shift ? "" : `[${zone}]`);
}

const readers: Record<number, (at: Cursor) => string> = {
  1: duration,
  2: (at) => new Date(at.long() * 1000).toISOString().replace(".000", fraction(at.int(4))),
  3: date,
  4: time,
  5: dateTime,
  6: zonedDateTime,
  7: (at) => at.text(),
  8: offset,
  9: (at) => time(at) + offset(at),
  10: (at) => dateTime(at) + offset(at),
  11: (at) => String(at.int(4)),
  12: (at) => `${pad(at.int(4), 4)}-${pad(at.int(1))}`,
  13: (at) => `--${pad(at.int(1))}-${pad(at.int(1))}`,
  14: (at) => `P${at.int(4)}Y${at.int(4)}M${at.int(4)}D`,
};

function anyType(at: Cursor): string {
  const type = at.int(1);
  const read = readers[type];
  if (!read) throw new Error(`java.time has no type ${type}`);
  return read(at);
}

/** Text that the value's own `parse` method accepts. */
export function javaTimeText(bytes: Buffer): string {
  return anyType(new Cursor(bytes));
}
