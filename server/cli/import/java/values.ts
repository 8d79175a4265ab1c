// What Java's classes mean, as plain data.

import { JavaObject, type JavaValue } from "./stream.ts";
import { javaTimeText } from "./time.ts";

/** A Map stands for a Java map, or for the fields of an application's own class. */
type Plain = null | boolean | number | bigint | string | Plain[] | Map<string, Plain>;

/** Gives a scalar, or the Java values that the object holds. */
type Meaning = (object: JavaObject) => JavaValue | Map<JavaValue, JavaValue>;

/** Shared references can make a small stream stand for an enormous tree. */
const MAX_VALUES = 1_000_000;

const field = (name: string) => (object: JavaObject) => object.fields.get(name) ?? null;
const elements = (object: JavaObject) => object.extraObjects;
const entries = (object: JavaObject) => paired(object.extraObjects);
const instant = (milliseconds: unknown) => new Date(Number(milliseconds)).toISOString();

const meanings = new Map<string, Meaning>(
  Object.entries({
    "java.lang.Boolean java.lang.Character java.lang.Byte java.lang.Short java.lang.Integer": field("value"),
    "java.lang.Long java.lang.Float java.lang.Double": field("value"),
    "java.util.concurrent.atomic.AtomicInteger java.util.concurrent.atomic.AtomicLong": field("value"),
    "java.util.concurrent.atomic.AtomicBoolean": (object) => field("value")(object) !== 0,
    "java.math.BigInteger": bigInteger,
    "java.math.BigDecimal": bigDecimal,
    "java.util.UUID": uuid,
    "java.net.URI": field("string"),
    "java.io.File": field("path"),
    "java.util.Currency": field("currencyCode"),
    "java.util.Locale": (object) => [field("language")(object), field("country")(object)].filter(Boolean).join("_"),
    "java.util.TimeZone": field("ID"),
    "java.util.Date": (object) => instant(millisecondsOf(object)),
    "java.util.Calendar": (object) => instant(field("time")(object)),
    "java.time.Ser": (object) => javaTimeText(object.extraBytes),

    "java.util.ArrayList java.util.LinkedList java.util.ArrayDeque java.util.HashSet": elements,
    "java.util.concurrent.CopyOnWriteArrayList": elements,
    // The comparator comes first.
    "java.util.TreeSet": (object) => object.extraObjects.slice(1),
    "java.util.Vector": (object) =>
      (field("elementData")(object) as JavaValue[]).slice(0, field("elementCount")(object) as number),
    "java.util.Arrays$ArrayList": field("a"),
    "java.util.EnumSet$SerializationProxy": field("elements"),
    "java.util.Collections$UnmodifiableCollection java.util.Collections$SynchronizedCollection": field("c"),
    "java.util.Collections$SingletonList java.util.Collections$SingletonSet": (object) => [field("element")(object)],
    "java.util.Collections$EmptyList java.util.Collections$EmptySet": () => [],
    // List.of, Set.of and Map.of.
    "java.util.CollSer": (object) => (((field("tag")(object) as number) & 0xff) === 3 ? entries : elements)(object),

    "java.util.HashMap java.util.TreeMap java.util.Hashtable java.util.EnumMap": entries,
    // Two nulls end the entries.
    "java.util.concurrent.ConcurrentHashMap": (object) => paired(object.extraObjects.slice(0, -2)),
    "java.util.Collections$UnmodifiableMap java.util.Collections$SynchronizedMap": field("m"),
    "java.util.Collections$SingletonMap": (object) => paired([field("k")(object), field("v")(object)]),
    "java.util.Collections$EmptyMap": () => new Map(),
    "org.quartz.utils.DirtyFlagMap": field("map"),
  } satisfies Record<string, Meaning>).flatMap(([names, meaning]) => names.split(" ").map((name) => [name, meaning])),
);

/** A scalar as its text, and anything else as JSON. Throws if the value has no meaning outside the JVM. */
export function textOf(value: JavaValue): string {
  const plain = plainOf(value, new Set(), { left: MAX_VALUES });
  return typeof plain === "object" ? jsonOf(plain) : String(plain);
}

/** The entries of any kind of Java map. */
export function entriesOf(value: JavaValue): Map<JavaValue, JavaValue> {
  const meaning = value instanceof JavaObject ? meaningOf(value) : undefined;
  if (meaning instanceof JavaObject && meaning !== value) return entriesOf(meaning);
  if (meaning instanceof Map) return meaning;
  throw new Error("it is not a Java map");
}

/** Of a java.util.Date. A java.sql.Timestamp keeps its fraction of a second apart. */
export function millisecondsOf(date: JavaObject): number {
  return Number(date.extraBytes.readBigInt64BE()) + Math.floor(Number(date.fields.get("nanos") ?? 0) / 1e6);
}

function meaningOf(object: JavaObject): ReturnType<Meaning> {
  const known = object.lineage.find((name) => meanings.has(name));
  if (known) return (meanings.get(known) as Meaning)(object);
  if (object.extraObjects.length > 0 || object.extraBytes.length > 0) {
    throw new Error(`${object.className} is serialized in a form of its own`);
  }
  return object.fields;
}

function plainOf(value: ReturnType<Meaning>, within: Set<object>, budget: { left: number }): Plain {
  if (budget.left-- === 0) throw new Error(`it holds more than ${MAX_VALUES} values`);
  if (value === null || typeof value !== "object") return value;
  if (Buffer.isBuffer(value)) return value.toString("base64");
  if (within.has(value)) throw new Error("it contains itself");
  const inner = (each: ReturnType<Meaning>) => plainOf(each, within, budget);
  within.add(value);
  try {
    if (value instanceof JavaObject) return inner(meaningOf(value));
    if (Array.isArray(value)) return value.map(inner);
    const keyText = (key: Plain) => (typeof key === "object" ? jsonOf(key) : String(key));
    return new Map([...value].map(([key, each]) => [keyText(inner(key)), inner(each)]));
  } finally {
    within.delete(value);
  }
}

/** JSON.stringify would refuse a long, and turn NaN into null. */
function jsonOf(plain: Plain): string {
  if (Array.isArray(plain)) return `[${plain.map(jsonOf)}]`;
  if (plain instanceof Map) return `{${[...plain].map(([key, value]) => `${jsonOf(key)}:${jsonOf(value)}`)}}`;
  if (typeof plain === "bigint") return String(plain);
  return JSON.stringify(typeof plain === "number" && !Number.isFinite(plain) ? String(plain) : plain);
}

function paired(values: JavaValue[]): Map<JavaValue, JavaValue> {
  const map = new Map<JavaValue, JavaValue>();
  for (let index = 0; index < values.length; index += 2) map.set(values[index] ?? null, values[index + 1] ?? null);
  return map;
}

function bigInteger({ fields }: JavaObject): bigint {
  return BigInt(fields.get("signum") as number) * BigInt(`0x0${(fields.get("magnitude") as Buffer).toString("hex")}`);
}

function bigDecimal({ fields }: JavaObject): string {
  const unscaled = bigInteger(fields.get("intVal") as JavaObject);
  const scale = fields.get("scale") as number;
  if (scale === 0) return String(unscaled);
  if (scale < 0 || scale > 100) return `${unscaled}E${-scale}`;
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function uuid({ fields }: JavaObject): string {
  const hex = (name: string) =>
    BigInt.asUintN(64, fields.get(name) as bigint)
      .toString(16)
      .padStart(16, "0");
  return (hex("mostSigBits") + hex("leastSigBits")).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}
